// One side of a comparison: a model in a run, with its scores and items.

import { itemColumn, loadItemSet } from "../items/pairs.js";
import { loadRunData } from "../loading.js";
import { findWhere, where } from "../rows.js";

// Resolves to `{ runId, model, scenarios }`. The last maps a name to `{ scores, resamples, set }`.
export async function loadSide(runId, modelName) {
  const summary = await loadRunData(runId, "summary");
  const scenarios = await Promise.all(
    summary.scenarios.map(async ({ scenario, key }) => {
      const { scores, resamples } = await loadRunData(runId, key);
      const own = where(scores, { model: modelName });
      const set = own.length > 0 ? await loadItemSet(runId, modelName, scenario) : { items: [] };
      return [scenario, { scores: own, resamples: where(resamples, { model: modelName }), set }];
    }),
  );
  const model = findWhere(summary.models, { model: modelName });
  return { runId, model, scenarios: new Map(scenarios) };
}

export function mainScore(side, scenario) {
  return findWhere(side.scenarios.get(scenario)?.scores ?? [], { is_main: true, subset: "all" });
}

// The side's own score that stands for a headline of the other side, whichever metric that is.
export function counterpart(side, score) {
  const { scenario, subset, perturbation } = score;
  const main = mainScore(side, scenario);
  const followsMain = score.is_main || perturbation !== "none";
  const metric = main && followsMain && askedDifferently(score, main) ? main.metric : score.metric;
  return findWhere(side.scenarios.get(scenario)?.scores ?? [], { subset, perturbation, metric });
}

// By content, each item's `{ item, value, weight }`. Null if single items have no such score.
// With `missingAs`, an item that has no score is given that one.
export function itemScores(side, score, missingAs = null) {
  const column = itemColumn(score);
  const { items } = side.scenarios.get(score.scenario).set;
  const scored = items.filter((item) => item[column] != null);
  if (scored.length === 0) {
    return null;
  }
  const weightOf = (item) => item[`${column}|weight`] ?? 1;
  const found = new Map();
  let totalWeight = 0;
  for (const item of scored) {
    const value = score.scale === "log" ? Math.log(item[column]) : item[column];
    found.set(item.content, { item, value, weight: weightOf(item) });
    totalWeight += weightOf(item);
  }
  if (missingAs !== null) {
    for (const item of items.filter((each) => each.unscored?.includes(column))) {
      found.set(item.content, { item, value: missingAs, weight: totalWeight / scored.length });
    }
  }
  return found;
}

export function resamplesOf(side, { scenario, perturbation, metric }) {
  return findWhere(side.scenarios.get(scenario).resamples, { perturbation, metric })?.resamples;
}

function askedDifferently(one, other) {
  if (one.protocol === other.protocol) {
    return false;
  }
  return one.asked_as !== other.asked_as || one.method !== other.method;
}
