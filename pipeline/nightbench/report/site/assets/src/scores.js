// How a score is named and shown, wherever it appears.

import { pageAddress } from "./address.js";
import { changeLabel, comparisonTone, gravestComparison } from "./comparisons.js";
import { bold, element, small, withoutBackticks } from "./dom.js";
import { flagBadge, flagsOn } from "./flags.js";
import { asWords, directionArrow, formatInterval, formatNumber } from "./format.js";
import { pick } from "./rows.js";
import { formatAmount, unitInWords } from "./units.js";

// The columns that identify a score within a run.
export const SCORE_KEY = ["model", "scenario", "subset", "perturbation", "metric"];

const UNANSWERED_OUTCOMES = ["unread", "cut_off", "empty", "blocked"];
const NOTABLE_SHARE = 0.02;

export function scoreName({ metric, subset, perturbation }) {
  const parts = [metric];
  if (subset !== "all") {
    parts.push(subset);
  }
  if (perturbation !== "none") {
    parts.push(perturbation);
  }
  return parts.join(", ");
}

export function metricWithDirection(score) {
  return `${score.metric} ${directionArrow(score)}`;
}

export function metricCaption(score) {
  return [metricWithDirection(score), unitInWords(score)].filter(Boolean).join(" ");
}

export function scoreInterval(score) {
  return formatInterval(score, (end) => formatAmount(end, score.metric));
}

// A link to the score's items. `comparisons` are the score's own, and `flags` are the whole run's.
export function scoreCell(score, comparisons, flags, caption = null) {
  const change = gravestComparison(comparisons);
  const content = [];
  if (score.value == null) {
    content.push(element("span", { class: "soft" }, "no score"));
  } else {
    content.push(bold(formatAmount(score.value, score.metric)));
  }
  if (change) {
    content.push(` ${changeLabel(change)}`);
  }
  content.push(small(scoreInterval(score)));
  if (score.is_main && score.subset === "all") {
    content.push(flagBadge(flagsOn(score, flags)));
  }
  if (score.n_failed > 0 && score.value != null) {
    content.push(small(`${score.n_failed} without a score`));
  }
  if (score.is_main) {
    content.push(small(describeUnanswered(score)));
  }
  if (caption) {
    content.push(small(caption));
  }
  const title = withoutBackticks(score.null_reason);
  const tone = change ? comparisonTone(change) : "";
  const href = pageAddress("items", { ...pick(score, SCORE_KEY), base: change?.base_run_id });
  return element("a", { class: `score ${tone}`, href, title }, content);
}

// For any row that has a `value` and may have an interval. Null where it has no value.
export function valueWithInterval(row) {
  if (row.value == null) {
    return null;
  }
  return [bold(formatNumber(row.value)), " ", small(formatInterval(row))];
}

function describeUnanswered(score) {
  const notable = [];
  for (const outcome of UNANSWERED_OUTCOMES) {
    const count = score[`n_${outcome}`];
    if (count > NOTABLE_SHARE * score.n_replies) {
      notable.push(`${count} ${asWords(outcome)}`);
    }
  }
  return notable.join(", ");
}
