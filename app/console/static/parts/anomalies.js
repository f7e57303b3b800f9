// Anomalies in the order of time.
import { get } from "./api.js";
import { seconds } from "./format.js";

// The API lists them as they were found, and a file's past is found after other series' present.
const SORTED = 1000;

/** The `count` that started last, of those found last, and whether there are `more`. */
export async function latestAnomalies(filter, count) {
  const { items, next } = await get("anomalies", { ...filter, limit: Math.max(count, SORTED) });
  items.sort((one, other) => seconds(other.start) - seconds(one.start));
  return { items: items.slice(0, count), more: items.length > count || next != null };
}
