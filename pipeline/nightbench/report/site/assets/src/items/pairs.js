// A run's items, each paired with the same item in a baseline.

import { loadRunData } from "../loading.js";
import { findWhere, lookupBy } from "../rows.js";

// Smaller differences come from rounding.
const SMALLEST_CHANGE = 1e-6;

// How an address names an item.
export function itemPath(item) {
  return `${item.subset}/${item.instance_id}`;
}

// The column of an items table that holds each item's part in this score.
export function itemColumn(score) {
  return `${score.perturbation}|${score.metric}`;
}

// The worst of several variants, which has no prompts of its own.
export function isWorstCase(perturbation) {
  return perturbation.startsWith("worst_");
}

// One model's items of one scenario, and how their text may be shown.
export async function loadItemSet(runId, model, scenario) {
  const summary = await loadRunData(runId, "summary");
  const scenarioKey = findWhere(summary.scenarios, { scenario })?.key;
  const modelKey = findWhere(summary.models, { model })?.key;
  // A baseline may have been published again since it was compared with.
  if (!scenarioKey || !modelKey) {
    return { runId, items: [] };
  }
  const settings = findWhere(summary.settings, { scenario });
  const { items } = await loadRunData(runId, `${scenarioKey}-${modelKey}`);
  return { runId, items, isPrivate: settings?.is_private, isHarmful: settings?.is_harmful };
}

// A pair's `gain` is above 0 where the item got better, whichever way the metric runs.
export function pairItems(items, baseItems, score, subset, baseScore = score) {
  const column = itemColumn(score);
  const sameItemsAs = lookupBy(baseItems, ["content"]);
  let chosen = items.filter((item) => isInSubset(item, subset));
  // A variant's items are those that it changed, which are those with a score in it.
  if (score.perturbation !== "none" && !isWorstCase(score.perturbation)) {
    chosen = chosen.filter((item) => item[column] != null);
  }
  return chosen.map((item) => {
    const baseItem = sameItemsAs(item)[0];
    const value = item[column];
    const baseValue = baseItem?.[itemColumn(baseScore)];
    return { item, baseItem, value, baseValue, gain: gainOf(value, baseValue, score) };
  });
}

// Returns `{ name in the address: { label, pairs } }`, with the default first.
export function filterPairs(pairs, score, hasBaseline) {
  const filters = { all: { label: "All", pairs }, wrong: wrongFilter(pairs, score) };
  if (hasBaseline) {
    const flipped = pairs.filter((pair) => pair.gain !== 0);
    flipped.sort((one, other) => one.gain - other.gain);
    filters.flipped = { label: "Flipped", pairs: flipped };
  }
  const unscored = pairs.filter((pair) => pair.value == null);
  if (unscored.length > 0) {
    filters.failed = { label: "No score", pairs: unscored };
  }
  return filters;
}

// Only a share of right answers can say that an item is wrong.
function wrongFilter(pairs, score) {
  const worstFirst = pairs.filter((pair) => pair.value != null);
  worstFirst.sort((one, other) => signOf(score) * (one.value - other.value));
  if (score.marks_answers) {
    return { label: "Wrong", pairs: worstFirst.filter((pair) => pair.value < 0.5) };
  }
  const label = score.higher_is_better ? "Lowest half" : "Highest half";
  return { label, pairs: worstFirst.slice(0, Math.ceil(worstFirst.length / 2)) };
}

function isInSubset(item, subset) {
  return subset === "all" || item.subset === subset || item.groups?.includes(subset);
}

export function gainOf(value, baseValue, score) {
  if (value == null || baseValue == null || Math.abs(value - baseValue) < SMALLEST_CHANGE) {
    return 0;
  }
  return signOf(score) * (value - baseValue);
}

export function signOf(score) {
  return score.higher_is_better ? 1 : -1;
}
