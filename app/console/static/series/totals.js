import { get } from "../parts/api.js";
import { h, svg } from "../parts/dom.js";
import { clock, number, unitName, weekday } from "../parts/format.js";
import { card, empty, muted, table } from "../parts/widgets.js";

function bar({ value, lower, upper }, most) {
  const x = (amount) => Math.max((100 * amount) / most, 0) || 0;
  return svg(
    "svg",
    { class: "bar", viewBox: "0 0 100 12", preserveAspectRatio: "none", "aria-hidden": "true" },
    svg("rect", { width: x(value), height: 12 }),
    svg("path", { d: `M${x(lower)} 3v6m0-3H${x(upper)}m0-3v6` }),
  );
}

export async function totalsTab({ series, path }) {
  if (!series.status.slots) return empty("No totals yet", "They appear with the first forecast.");
  const { totals, unit, level } = await get(`${path}/totals`, { days: 14 });
  const [zone, most] = [series.timezone, Math.max(...totals.map((day) => day.upper))];
  const name = (day) => weekday(day.start, zone);
  const remark = (day, at) => {
    if (day.measured) return muted(` · ${number(day.measured, unit)} measured so far`);
    return !at && clock(day.start, zone) !== "00:00" && muted(` from ${clock(day.start, zone)}`);
  };
  return card(
    `Expected volume per day${unit ? `, in ${unitName(unit)}` : ""}`,
    null,
    table(
      [
        ["Day", (day, at) => [h("span", { class: "nowrap" }, name(day)), remark(day, at)]],
        ["Expected", (day) => h("b", null, number(day.value)), "number"],
        [`${level}% band`, (day) => `${number(day.lower)} to ${number(day.upper)}`, "number"],
        ["", (day) => bar(day, most), "wide"],
      ],
      totals,
    ),
  );
}
