// Two sides' differences and costs as tables.

import { currentAddressWith } from "../address.js";
import { badge, bold, element, link, small, table, withCodeSpans } from "../dom.js";
import { formatInterval } from "../format.js";
import { findWhere } from "../rows.js";
import { metricCaption } from "../scores.js";
import { formatAmount, formatChange } from "../units.js";
import { sum } from "./differences.js";

const COSTS = {
  inference_cost: "Money",
  inference_runtime: "Time",
  num_prompt_tokens: "Read",
  num_output_tokens: "Written",
};
const NO_WINNER = {
  unchanged: "the same",
  inconclusive: "cannot be told apart",
  not_comparable: "not comparable",
};

export function differenceTable(label, comparisons, ours, theirs) {
  const headings = ["Scenario", "Verdict", "Difference", ours.name, theirs.name, "Items"];
  const rows = comparisons.map((comparison) => [
    scoreHeading(comparison),
    verdictCell(comparison, ours, theirs),
    differenceCell(comparison),
    valueCell(comparison.score),
    valueCell(comparison.base),
    itemsCell(comparison),
  ]);
  return table(label, headings, rows);
}

function scoreHeading({ score }) {
  if (!score) {
    return ["All together", small("the mean gain of an item")];
  }
  const variant = score.perturbation === "none" ? "" : `, ${score.perturbation}`;
  const address = currentAddressWith({ scenario: score.scenario, filter: null });
  return [link(address, score.scenario), small(metricCaption(score) + variant)];
}

function verdictCell({ verdict, reason }, ours, theirs) {
  let shown = badge(NO_WINNER[verdict], verdict === "not_comparable" ? "warn" : "");
  if (verdict === "improved") {
    shown = badge(`${ours.name} is better`, "good");
  } else if (verdict === "regressed") {
    shown = badge(`${theirs.name} is better`, "bad");
  }
  return [shown, reason && element("small", { class: "reason" }, withCodeSpans(reason))];
}

function differenceCell({ estimate, score }) {
  if (!estimate) {
    return "–";
  }
  const format = (change) => formatChange(change, score?.metric);
  const interval = small(formatInterval(estimate, format));
  return element("span", { class: "score" }, bold(format(estimate.delta)), interval);
}

function valueCell(score) {
  return score && element("span", { class: "score" }, formatAmount(score.value, score.metric));
}

function itemsCell({ difference, higherIsBetter }) {
  if (!difference) {
    return null;
  }
  const { rose, fell, items } = difference;
  const [ahead, behind] = higherIsBetter ? [rose, fell] : [fell, rose];
  const counts = `${ahead} ahead, ${behind} behind`;
  return element("span", { class: "score" }, counts, small(`of ${items.toLocaleString("en")}`));
}

// Each amount is for an item, as the mean over the scenarios on which both sides have it.
export function costTable(ours, theirs) {
  const rows = [];
  for (const [metric, label] of Object.entries(COSTS)) {
    const pairs = [...ours.scenarios.keys()]
      .map((scenario) => [ours, theirs].map((side) => amountOf(side, scenario, metric)))
      .filter((pair) => pair.every((amount) => amount != null));
    if (pairs.length > 0) {
      const [one, other] = [0, 1].map((at) => sum(pairs.map((pair) => pair[at])) / pairs.length);
      const times = Number((one / other).toPrecision(3));
      const ratio = other > 0 && (times === 1 ? "the same" : `${times} times`);
      rows.push([label, formatAmount(one, metric), formatAmount(other, metric), ratio]);
    }
  }
  return rows.length > 0 && table("Cost", ["For an item", ours.name, theirs.name, "Ratio"], rows);
}

function amountOf(side, scenario, metric) {
  const scores = side.scenarios.get(scenario)?.scores ?? [];
  return findWhere(scores, { metric, subset: "all", perturbation: "none" })?.value;
}
