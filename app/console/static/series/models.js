import { get, post } from "../parts/api.js";
import { h } from "../parts/dom.js";
import { count, dateTime, percent } from "../parts/format.js";
import { action } from "../parts/forms.js";
import { badge, card, empty, table, withCode } from "../parts/widgets.js";

function importance({ from_lead, inputs: shares }) {
  const ranked = Object.entries(shares ?? {}).sort(([, one], [, other]) => other - one);
  return (
    ranked.length > 0 &&
    h(
      "details",
      null,
      h("summary", null, `Input importance from lead ${from_lead}`),
      table(
        [
          ["Input", ([name]) => name],
          ["Share", ([, share]) => percent(share), "number"],
        ],
        ranked,
      ),
    )
  );
}

export async function modelsTab({ series, path, refresh, reload }) {
  const { items } = await get(`${path}/models`);
  if (!items.length) return empty("No model yet", withCode(series.status.detail));
  const outcome = h("div");
  const change = (label, route) =>
    action(
      label,
      outcome,
      async () => {
        await post(`${path}/models/${route}`);
        await Promise.all([reload(), refresh()]);
      },
      { "data-key": route },
    );
  return card(
    "Model versions",
    items.length > 1 && change("Roll back", "rollback"),
    outcome,
    table(
      [
        [
          "Version",
          (model) =>
            h(
              "div",
              { class: "row" },
              h("b", null, model.version),
              model.active && badge("fine", "Serving"),
              model.pinned && badge("locked", "Pinned"),
            ),
          "nowrap",
        ],
        [
          "Method",
          (model) => [model.method, ...(model.details.input_importance ?? []).map(importance)],
        ],
        ["Trained", (model) => dateTime(model.trained_at, series.timezone), "nowrap"],
        ["Slots", (model) => count(model.trained_slots), "number"],
        ["Outcome", (model) => withCode(model.reason), "prose"],
        [
          "",
          (model) =>
            model.pinned ? change("Unpin", "unpin") : change("Pin", `${model.version}/pin`),
          "number",
        ],
      ],
      items,
    ),
  );
}
