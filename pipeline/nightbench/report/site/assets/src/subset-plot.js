// Scores with their intervals: a band for each subset, and in it a dot for each model.

import { chart, colourByModel, intervalScale, numericAxis, tooltipFields } from "./charts.js";
import { distinct } from "./rows.js";
import { scoreInterval } from "./scores.js";
import { formatAmount, metricWithUnit } from "./units.js";

const PIXELS_FOR_A_MODEL = 9;
const PIXELS_BETWEEN_BANDS = 16;

export function subsetPlot(description, scores, models) {
  const rows = scores.map((score) => ({
    ...score,
    score: formatAmount(score.value, score.metric),
    interval: scoreInterval(score),
    items: score.n,
  }));
  const metrics = distinct(scores, "metric");
  const title = metrics.length === 1 ? metricWithUnit(scores[0]) : metrics.join(", ");
  const scale = intervalScale(scores);
  const band = distinct(scores, "model").length * PIXELS_FOR_A_MODEL + PIXELS_BETWEEN_BANDS;
  const intervalLayer = {
    mark: { type: "rule", strokeWidth: 2, opacity: 0.6 },
    encoding: { x: numericAxis("ci_low", title, scale), x2: { field: "ci_high" } },
  };
  const valueLayer = {
    mark: { type: "circle", size: 70, opacity: 1 },
    encoding: { x: numericAxis("value", title, scale) },
  };
  return chart(description, rows, {
    height: distinct(scores, "subset").length * band,
    encoding: {
      y: {
        field: "subset",
        type: "nominal",
        title: null,
        sort: null,
        scale: { paddingInner: PIXELS_BETWEEN_BANDS / band },
        axis: { labelLimit: innerWidth / 3 },
      },
      yOffset: { field: "model", sort: models },
      color: colourByModel(models),
      tooltip: tooltipFields("model", "subset", "score", "interval", "items"),
    },
    layer: [intervalLayer, valueLayer],
  });
}

// The scores of a main metric, in each subset and each group.
export function mainSubsetScores(scores) {
  const mains = scores.filter((score) => score.is_main && score.subset === "all");
  const mainMetrics = new Map(mains.map((score) => [score.model, score.metric]));
  return scores
    .filter((score) => score.subset !== "all" && score.perturbation === "none")
    .filter((score) => score.value != null && score.metric === mainMetrics.get(score.model))
    .sort((one, other) => one.subset.localeCompare(other.subset, "en", { numeric: true }));
}
