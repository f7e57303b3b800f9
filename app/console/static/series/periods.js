// Periods of a series that page nobody, or that stay out of training.
import { get, post } from "../parts/api.js";
import { h } from "../parts/dom.js";
import { dateTime } from "../parts/format.js";
import { action, field, form, input } from "../parts/forms.js";
import { card, loaded, note, table } from "../parts/widgets.js";

const time = (name) => input(name, "", { type: "datetime-local", required: true });

const periods = (route, title, effect, verb) => (tab) =>
  loaded(async (reload) => {
    const [path, zone, outcome] = [`${tab.path}/${route}`, tab.series.timezone, h("div")];
    const { items } = await get(path);
    const cancel = ({ id }) =>
      action("Cancel", outcome, () => post(`${path}/${id}/cancel`).then(reload));
    return card(
      title,
      null,
      note(`${effect} Times are in ${zone}.`),
      items.length > 0 &&
        table(
          [
            ["From", (period) => dateTime(period.start, zone)],
            ["To", (period) => dateTime(period.end, zone)],
            ["Reason", (period) => [period.reason, h("small", null, period.author)]],
            ["", cancel, "number"],
          ],
          items,
        ),
      form(
        outcome,
        (data) => post(path, Object.fromEntries(data)).then(reload),
        h(
          "div",
          { class: "fields" },
          field("From", time("start")),
          field("To", time("end")),
          field("Reason", input("reason", "", { required: true })),
        ),
        h("p", null, h("button", null, verb)),
      ),
      outcome,
    );
  });

export const mutes = periods(
  "mutes",
  "Planned work",
  "An anomaly in a muted period is recorded, but pages nobody.",
  "Mute alarms",
);
export const exclusions = periods(
  "exclusions",
  "Left out of training",
  "The readings stay, and the series is trained anew without them.",
  "Exclude period",
);
