// One side's headlines against the other's, as `nightbench compare` tests them in comparison/.

import { deltaOf, differenceOf, pooledDifference } from "./differences.js";
import {
  bootstrappedEstimate,
  estimateFromError,
  fromLogarithm,
  IDENTICAL,
  pairedEstimate,
} from "./estimates.js";
import { counterpart, itemScores, resamplesOf } from "./sides.js";
import { withVerdicts } from "./verdicts.js";

const MIN_EFFECT = 0.01;
const MOST_FAILED = 0.05;
const OTHER_ASKING = "The two models were asked in different ways.";
const OTHER_PROTOCOL = "The prompt settings, the scoring, the judge or the perturbations differ.";

// A comparison for each headline that both have, and one of all the main scores together.
export function contrast(ours, theirs) {
  const comparisons = [];
  for (const { scores } of ours.scenarios.values()) {
    for (const score of scores.filter(isWatched)) {
      const base = counterpart(theirs, score);
      if (base?.value != null) {
        const pair = { score, base, ours, theirs };
        const limited = withLimits(pair);
        const canBeTested = score.value != null && limited.isComparable;
        comparisons.push({ ...limited, ...(canBeTested && tested(pair, limited)) });
      }
    }
  }
  return withVerdicts([...pooledComparison(comparisons), ...comparisons]);
}

function isWatched(score) {
  const hasDirection = score.is_main || score.has_direction;
  return score.is_headline && hasDirection && score.subset === "all" && score.scale !== "reading";
}

// What failed items and other protocols leave of a comparison, and the gravest such reason.
function withLimits({ score, base }) {
  const [ours, theirs] = [score, base].map(failedShare);
  const isDoubtful = Math.max(ours, theirs) > MOST_FAILED;
  const hasSameProtocol = score.protocol === base.protocol;
  const answerOneEntry =
    score.method != null &&
    score.run_id === base.run_id &&
    score.higher_is_better === base.higher_is_better;
  const isComparable = hasSameProtocol || answerOneEntry;
  let reason = null;
  if (score.value == null) {
    reason = `There is no score: ${score.null_reason}`;
  } else if (isDoubtful) {
    reason = "Too many items have no score.";
  } else if (!hasSameProtocol) {
    reason = isComparable ? OTHER_ASKING : OTHER_PROTOCOL;
  }
  const isRelative = ["log", "positive"].includes(base.scale);
  return {
    score,
    base,
    higherIsBetter: score.higher_is_better,
    minEffect: isRelative ? MIN_EFFECT * Math.abs(base.value) : MIN_EFFECT,
    broke: ours > theirs + MOST_FAILED,
    isComparable,
    isDoubtful,
    reason,
  };
}

function failedShare({ n, n_failed, value }) {
  if (n + n_failed > 0) {
    return n_failed / (n + n_failed);
  }
  return value == null ? 1 : 0;
}

function tested(pair, { isDoubtful }) {
  const { score, base } = pair;
  const lacksItems = score.n_failed > 0 || base.n_failed > 0;
  const pairs = pairedItems(pair);
  if (pairs === null) {
    const estimate = estimateWithoutItems(pair);
    return { estimate, isDoubtful: isDoubtful || (lacksItems && estimate !== IDENTICAL) };
  }
  if (pairs.length === 0) {
    return { isComparable: false, reason: "No item is in both." };
  }
  const difference = differenceOf(pairs);
  if (isSameModel(pair) && difference.rose + difference.fell === 0) {
    return { difference, estimate: IDENTICAL, ends: [], extremes: [] };
  }
  const ends = lacksItems ? extremeDifferences(pair, pairs) : [];
  const extremes = ends.map((each) => estimateOf(each, score));
  return { difference, estimate: estimateOf(difference, score), ends, extremes };
}

function pairedItems({ score, base, ours, theirs }, oursMissingAs, theirsMissingAs) {
  const befores = itemScores(theirs, base, theirsMissingAs);
  const afters = itemScores(ours, score, oursMissingAs);
  if (!befores || !afters) {
    return null;
  }
  return [...afters]
    .filter(([content]) => befores.has(content))
    .map(([content, after]) => ({
      cluster: after.item.cluster,
      part: score.aggregation === "subsets" ? after.item.subset : "",
      before: befores.get(content),
      after,
    }));
}

// With the missing items as low for our side as they can be, and as high.
function extremeDifferences(pair, pairs) {
  let range = [0, 1];
  if (pair.score.scale !== "share") {
    const values = pairs.flatMap(({ before, after }) => [before.value, after.value]);
    values.sort((one, other) => one - other);
    range = [values[0], values.at(-1)];
  }
  return [range, range.toReversed()]
    .map(([ours, theirs]) => pairedItems(pair, ours, theirs))
    .filter((filled) => filled.length > pairs.length)
    .map(differenceOf);
}

function estimateOf(difference, { scale }) {
  const estimate = pairedEstimate(difference, scale === "share");
  return scale === "log" ? fromLogarithm(estimate, Math.exp(difference.baseMean)) : estimate;
}

function estimateWithoutItems(pair) {
  const { score, base } = pair;
  const delta = score.value - base.value;
  if (isSameModel(pair) && Math.abs(delta) <= 1e-12) {
    return IDENTICAL;
  }
  const items = Math.min(score.n, base.n);
  const ours = resamplesOf(pair.ours, score);
  const theirs = resamplesOf(pair.theirs, base);
  if (ours && theirs) {
    const hasOtherSize = items < (1 - MOST_FAILED) * Math.max(score.n, base.n);
    return hasOtherSize ? { delta } : bootstrappedEstimate(delta, ours, theirs, items);
  }
  if (score.stderr == null || base.stderr == null) {
    return { delta };
  }
  return estimateFromError(delta, Math.hypot(score.stderr, base.stderr), items - 1);
}

function isSameModel({ ours, theirs }) {
  const keys = ["fingerprint", "prompt_format"];
  return keys.every((key) => ours.model[key] === theirs.model[key]);
}

// A list of one, or of none if there are fewer than two main scores.
function pooledComparison(comparisons) {
  const mains = comparisons.filter(({ score }) => score.is_main);
  const members = mains.filter((each) => each.difference && gainFactor(each));
  if (members.length < 2) {
    return [];
  }
  function pooled(choose) {
    return pooledDifference(
      members.map((member) => {
        const factor = gainFactor(member);
        const byGain = [member.difference, ...member.ends].sort(
          (one, other) => factor * (deltaOf(one) - deltaOf(other)),
        );
        return { difference: choose(member, byGain), factor };
      }),
    );
  }
  const difference = pooled((member) => member.difference);
  const areIdentical = members.every((member) => member.estimate === IDENTICAL);
  const hasEnds = members.some((member) => member.ends.length > 0);
  const ends = hasEnds ? [0, -1].map((at) => pooled((_, byGain) => byGain.at(at))) : [];
  const comparison = {
    higherIsBetter: true,
    minEffect: MIN_EFFECT / Math.sqrt(members.length),
    isComparable: true,
    isDoubtful: mains.some((each) => each.broke) || members.some((each) => each.isDoubtful),
    difference,
    estimate: areIdentical ? IDENTICAL : pairedEstimate(difference, true),
    extremes: ends.map((each) => pairedEstimate(each, true)),
  };
  return [comparison];
}

// What makes a difference a gain: in points for a share, and as a proportion for other amounts.
function gainFactor({ score, base }) {
  const unit = score.scale === "positive" ? base.value : 1;
  if (!unit || score.scale === "real") {
    return 0;
  }
  return (score.higher_is_better ? 1 : -1) / unit;
}
