// Where each of a suite's runs lies across a plot, and its incidents as spans between two of them.

import { groupBy, lookupBy } from "../rows.js";

export const MILLISECONDS_IN_A_DAY = 24 * 60 * 60 * 1000;

// From a run's id to `{ run, x }`, where x is its step or its time.
export function placesOf(runs, byStep) {
  const places = new Map();
  if (byStep) {
    for (const run of runs.filter((each) => each.step != null)) {
      places.set(run.run_id, { run, x: run.step });
    }
    return places;
  }
  // Runs of one date are spread over its day, in their order.
  for (const runsOfADay of groupBy(runs, ["run_date"])) {
    for (const [index, run] of runsOfADay.entries()) {
      const offset = (MILLISECONDS_IN_A_DAY * index) / runsOfADay.length;
      places.set(run.run_id, { run, x: Date.parse(run.run_date) + offset });
    }
  }
  return places;
}

// Those of the placed runs, in order, each with its x. A renamed model has its latest name.
export function placed(rows, places, renames) {
  const renamesOf = renames.length > 0 ? lookupBy(renames, ["run_id", "model"]) : () => [];
  return rows
    .filter((row) => places.has(row.run_id))
    .map((row) => ({
      ...row,
      x: places.get(row.run_id).x,
      model: renamesOf(row)[0]?.latest_name ?? row.model,
    }))
    .sort((one, other) => one.x - other.x);
}

// From the placed rows of `incidents`: `{ first, last }` for each, the latest to open first.
export function spansOf(incidents) {
  const spans = groupBy(incidents, ["incident_id"]);
  return spans.map((nights) => ({ first: nights[0], last: nights.at(-1) })).reverse();
}

// An incident of all scenarios together lies on each of them.
export function spansOn(spans, scenario) {
  return spans.filter(({ first }) => first.scenario === scenario || first.scenario === "all");
}
