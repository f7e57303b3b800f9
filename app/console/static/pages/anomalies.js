// The inbox: a list of anomalies, and the chosen one beside it.
import { latestAnomalies } from "../parts/anomalies.js";
import { get, seriesPath } from "../parts/api.js";
import { fill, h, keepFresh, newestOnly, refill, remember } from "../parts/dom.js";
import { dateTime, nameOf, signed } from "../parts/format.js";
import { anomalyBadge, kindName } from "../parts/states.js";
import { choices, empty, failure, loaded, loading } from "../parts/widgets.js";
import { anomalyDetail } from "./anomaly.js";

const VIEWS = {
  new: {
    title: "Not acknowledged",
    filter: { acknowledged: false },
    none: "Everything is acknowledged",
  },
  open: { title: "Open", filter: { state: "open" }, none: "No open anomalies" },
  all: { title: "All", filter: {}, none: "No anomalies so far" },
};
const PAGE = 50;

export function anomaliesPage({ parts: [linked], query, signal }) {
  let view = Object.hasOwn(VIEWS, query.get("view")) ? query.get("view") : "new";
  let [chosen, limit] = [linked, PAGE];
  let life, detail, rows;
  const only = query.get("series");
  const [filters, problem] = [h("div"), h("div")];
  const [list, side] = [h("div", { class: "card flush inbox" }, loading()), h("div")];
  const known = new Map();

  async function withSeries(anomaly) {
    const id = anomaly.series;
    if (!known.has(id)) {
      known.set(id, get(seriesPath(id)));
      known.get(id).catch(() => known.delete(id));
    }
    return { anomaly, series: await known.get(id) };
  }

  async function fetchRows() {
    const { items, more } = await latestAnomalies({ ...VIEWS[view].filter, series: only }, limit);
    return { found: await Promise.all(items.map(withSeries)), more };
  }

  function keepAddress() {
    if (!signal.aborted)
      remember(chosen ? `anomalies/${chosen}` : "anomalies", { view, series: only });
  }

  function open(id) {
    life?.abort();
    [chosen, life, detail] = [String(id), new AbortController(), null];
    const until = AbortSignal.any([signal, life.signal]);
    fill(
      side,
      loaded(async () => {
        const found = await withSeries(await get(`anomalies/${encodeURIComponent(id)}`));
        if (until.aborted) return null;
        detail = anomalyDetail({ ...found, signal: until, changed: load });
        return detail.element;
      }),
    );
  }

  function entry({ anomaly, series }) {
    const onclick = () => {
      open(anomaly.id);
      keepAddress();
      show(rows);
    };
    return h(
      "button",
      {
        class: anomaly.acknowledged_at ? null : "unseen",
        "aria-current": String(anomaly.id) === chosen && "true",
        "data-key": anomaly.id,
        onclick,
      },
      h("b", { title: nameOf(series) }, nameOf(series)),
      anomalyBadge(anomaly),
      h("span", null, kindName(anomaly.kind)),
      h(
        "span",
        null,
        anomaly.excess_volume != null && signed(anomaly.excess_volume, anomaly.volume_unit),
      ),
      h("small", null, dateTime(anomaly.start, series.timezone), series.tag && ` · ${series.id}`),
      h("small", null, anomaly.acknowledged_at ? "Seen" : "New", anomaly.muted && ", muted"),
    );
  }

  function show(answer) {
    const { found, more } = (rows = answer);
    if (!chosen && found.length) open(found[0].anomaly.id);
    fill(problem);
    refill(
      list,
      found.length ? found.map(entry) : empty(VIEWS[view].none, "This page refreshes by itself."),
      more &&
        h(
          "button",
          { class: "more", "data-key": "more", onclick: () => ((limit += PAGE), load()) },
          "Show more",
        ),
    );
  }

  const load = newestOnly(fetchRows, show, (error) => fill(problem, failure(error, load)));

  function showFilters() {
    refill(
      filters,
      choices(
        "View",
        Object.entries(VIEWS).map(([name, { title }]) => [name, title]),
        view,
        (name) => {
          [view, limit] = [name, PAGE];
          keepAddress();
          showFilters();
          load();
        },
      ),
    );
  }

  if (chosen) open(chosen);
  showFilters();
  load();
  keepFresh(signal, () => Promise.all([load(), detail?.refresh()]));
  return [
    h(
      "div",
      { class: "toolbar" },
      h("h1", null, only ? `Anomalies of ${only}` : "Anomalies"),
      filters,
    ),
    problem,
    h("div", { class: "split" }, list, side),
  ];
}
