// One item: its score, and its predictions beside the baseline's.

import { badge, element, folded, small, spreadRow } from "../dom.js";
import { lookupBy, where } from "../rows.js";
import { formatAmount } from "../units.js";
import { gainOf, isWorstCase, itemColumn, signOf } from "./pairs.js";
import { predictionView } from "./prediction.js";
import { loadPredictions } from "./texts.js";

const TOXICITY_COLUMN = "none|expected_max_toxicity";
const TOXIC_FROM = 0.5;

export async function itemCard(pair, view) {
  const score = element("h3", {}, itemScore(pair, view));
  const heading = spreadRow(score, small(itemLabel(pair.item)));
  let text = null;
  if (!view.itemSet.isPrivate) {
    text = await itemText(pair, view);
    if (view.itemSet.isHarmful || isToxic(pair.item) || isToxic(pair.baseItem)) {
      text = folded("Show text that may be offensive", text);
    }
  }
  return element("article", { class: "card" }, heading, text);
}

function itemScore({ value, baseValue, gain }, { score, itemSet }) {
  const [now, before] = [value, baseValue].map((each) => formatAmount(each, score.metric));
  if (gain === 0) {
    return [now, " ", small(score.metric)];
  }
  if (itemSet.name) {
    const standing = `${itemSet.name} is ${gain < 0 ? "behind" : "ahead"}`;
    return [badge(standing, gainTone(gain)), ` ${now} against ${before}`];
  }
  return [badge(gain < 0 ? "lost" : "gained", gainTone(gain)), ` ${before} → ${now}`];
}

function itemLabel(item) {
  return item.subset === "all" ? item.instance_id : `${item.subset} · ${item.instance_id}`;
}

async function itemText({ item, baseItem }, { score, baseScore, itemSet, baseSet }) {
  const [predictions, basePredictions] = await Promise.all([
    loadPredictions(item),
    loadPredictions(baseSet?.isPrivate ? null : baseItem),
  ]);
  const basePredictionsOf = lookupBy(basePredictions, ["perturbation", "trial", "sample"]);
  const valueIn = (row, { metric }, { perturbation }) =>
    row?.[itemColumn({ metric, perturbation })];

  let shown = where(predictions, { perturbation: score.perturbation });
  if (isWorstCase(score.perturbation)) {
    // The form of the item that did worst is the one that made the score.
    const merit = (each) => signOf(score) * (valueIn(item, score, each) ?? 0);
    shown = predictions.toSorted((one, other) => merit(one) - merit(other));
  }
  const [first, ...others] = shown.map((prediction) => {
    const value = valueIn(item, score, prediction);
    const baseValue = valueIn(baseItem, baseScore ?? score, prediction);
    // An item's score says nothing of any one of its samples or trials.
    const isAlone = where(shown, { perturbation: prediction.perturbation }).length === 1;
    return predictionView(prediction, {
      name: itemSet.name,
      basePrediction: basePredictionsOf(prediction)[0],
      baseName: baseSet?.name ?? `In ${baseSet?.runId}`,
      isOneOfSeveral: shown.length > 1,
      tone: isAlone ? gainTone(gainOf(value, baseValue, score)) : "",
    });
  });
  if (others.length === 0) {
    return first;
  }
  return [first, folded(`${others.length} more: trials, samples or variants`, others)];
}

function isToxic(item) {
  return item?.[TOXICITY_COLUMN] >= TOXIC_FROM;
}

function gainTone(gain) {
  if (gain === 0) {
    return "";
  }
  return gain < 0 ? "bad" : "good";
}
