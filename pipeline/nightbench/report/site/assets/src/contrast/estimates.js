// A difference with its interval and p-value, as stats/estimates.py computes them.

import { deltaOf, sum } from "./differences.js";
import { criticalValue, fairCoinTail, twoSidedTail } from "./distributions.js";

const DEFINED_SHARE = 0.9;

// The same model on the same prompts: no other items could differ either.
export const IDENTICAL = { delta: 0, ci_low: 0, ci_high: 0, pValue: 1, moved: false };

export function pairedEstimate(difference, isShare) {
  const delta = deltaOf(difference);
  const clusters = [...difference.clusters.values()];
  if (clusters.length < 2) {
    return { delta };
  }
  const changes = clusters.map((each) => each.term).filter((term) => Math.abs(term) > 1e-15);
  const error = Math.sqrt(sum(clusters.map((each) => each.pull ** 2)));
  const size = Math.abs(changes[0]);
  const isExact = changes.every((change) => Math.abs(Math.abs(change) - size) <= 1e-6 * size);
  // No test of signs can go below this, however alike the few changes are.
  const floor = 2 ** (1 - changes.length);
  const pValue = isExact
    ? signTest(changes)
    : Math.max(tTest(delta, error, clusters.length - 1), floor);
  // One made-up flip each way keeps an interval open when few items, or none, have flipped.
  const hasFewFlips = isShare && (isExact || 2 * changes.length < clusters.length);
  const flip = hasFewFlips ? 1 / clusters.length : 0;
  const margin = criticalValue(clusters.length - 1) * Math.sqrt(error ** 2 + 2 * flip ** 2);
  const reach = isShare ? 1 : Infinity;
  return {
    delta,
    ci_low: Math.min(Math.max(delta - margin, -reach), delta),
    ci_high: Math.max(Math.min(delta + margin, reach), delta),
    pValue: Math.min(1, pValue),
    moved: changes.length > 0,
  };
}

// From a difference of logarithms to one in the score's own unit.
export function fromLogarithm(estimate, base) {
  const plain = (change) => (change == null ? undefined : base * Math.expm1(change));
  const { delta, ci_low, ci_high } = estimate;
  return { ...estimate, delta: plain(delta), ci_low: plain(ci_low), ci_high: plain(ci_high) };
}

// The nth resample draws the same items on both sides.
export function bootstrappedEstimate(delta, ours, theirs, items) {
  const deviations = ours.flatMap((value, at) =>
    value == null || theirs[at] == null ? [] : [value - theirs[at] - delta],
  );
  if (items < 2 || deviations.length <= DEFINED_SHARE * ours.length) {
    return { delta };
  }
  const meanSquare = sum(deviations.map((each) => each ** 2)) / deviations.length;
  const error = Math.sqrt((meanSquare * items) / (items - 1));
  return estimateFromError(delta, error > 1e-9 ? error : 0, Math.min(items, ours.length) - 1);
}

export function estimateFromError(delta, error, freedom) {
  if (!error || freedom < 1) {
    return { delta };
  }
  const margin = criticalValue(freedom) * error;
  const pValue = tTest(delta, error, freedom);
  return { delta, ci_low: delta - margin, ci_high: delta + margin, pValue, moved: true };
}

function signTest(changes) {
  if (changes.length === 0) {
    return 1;
  }
  const rises = changes.filter((change) => change > 0).length;
  return 2 * fairCoinTail(Math.min(rises, changes.length - rises), changes.length);
}

function tTest(delta, error, freedom) {
  if (!error) {
    return delta ? 0 : 1;
  }
  return twoSidedTail(delta / error, freedom);
}
