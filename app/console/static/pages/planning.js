// The results of planning from tables: their lists, and one of them.
import { get } from "../parts/api.js";
import { h } from "../parts/dom.js";
import { ago, count, plural, words } from "../parts/format.js";
import { follow } from "../parts/jobs.js";
import { badge, card, empty, failure, loaded, muted, note, table } from "../parts/widgets.js";
import { panelResult } from "../planning/panel.js";
import { regressionResult } from "../planning/regression.js";

const PAGE = 25;
const KINDS = new Map([
  ["panels", { title: "Annual demand", show: panelResult }],
  ["regressions", { title: "Soft sensors and what-if models", show: regressionResult }],
]);
const BADGES = { succeeded: "fine", failed: "anomaly" };

const nameOf = (item) => item.name || item.settings.target;
const question = ({ settings: { target, features, factors } }) =>
  [target, (features ?? factors ?? []).join(", ")].filter(Boolean).join(" from ");

function list(kind) {
  const link = (item) => h("a", { href: `#/planning/${kind}/${item.id}` }, nameOf(item));
  const columns = [
    ["Name", link, "name"],
    ["Question", question],
    kind === "regressions" && ["Method", (item) => words(item.settings.method)],
    ["Rows", (item) => count(item.rows), "number"],
    ["Created", (item) => ago(item.created_at), "nowrap"],
    ["Status", ({ status }) => badge(BADGES[status] ?? "learning", words(status))],
  ].filter(Boolean);
  const rows = [];
  let cursor;
  return loaded(async (reload) => {
    const { items, next } = await get(kind, { limit: PAGE, cursor });
    rows.push(...items);
    cursor = next;
    if (!rows.length)
      return note("None yet. Send a table to ", h("code", null, `/v1/${kind}`), ".");
    const onclick = (event) => {
      event.target.disabled = true;
      reload();
    };
    return [
      table(columns, rows),
      next != null && h("div", null, h("button", { onclick }, "Show more")),
    ];
  });
}

async function one(kind, id, signal) {
  const path = `${kind}/${encodeURIComponent(id)}`;
  const item = await get(path);
  const { show } = KINDS.get(kind);
  const body = h("div", { class: "stack" });
  if (item.result) body.append(loaded(() => show(item, signal)));
  else if (item.status === "failed")
    body.append(failure(new Error(item.error ?? "Its job failed. Send the table again.")));
  else {
    const progress = h("div");
    const finished = async () => {
      await follow(await get(`jobs/${item.job}`), progress, "Training", signal);
      return show(await get(path), signal);
    };
    body.append(progress, loaded(finished));
  }
  return [
    h(
      "div",
      { class: "toolbar" },
      h("h1", null, nameOf(item)),
      muted(`${question(item)} · ${plural(item.rows, "row")}`),
    ),
    body,
  ];
}

export function planningPage({ parts: [kind, id], signal }) {
  if (!id)
    return [
      h("h1", null, "Planning"),
      [...KINDS].map(([each, { title }]) => card(title, null, list(each))),
    ];
  if (KINDS.has(kind)) return one(kind, id, signal);
  return empty("There is no such page", h("a", { href: "#/planning" }, "Go to planning"));
}
