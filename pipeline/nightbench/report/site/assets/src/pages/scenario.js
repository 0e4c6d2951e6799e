// One scenario: every metric, compute, calibration and group gaps.

import { requestedOrFirst } from "../address.js";
import { categoriesIn } from "../categories.js";
import {
  chart,
  colourByModel,
  intervalScale,
  logAxis,
  numericAxis,
  themeColour,
  tooltipFields,
} from "../charts.js";
import { controls, dropdown, modelDropdown } from "../controls.js";
import { element, note, small, table } from "../dom.js";
import { loadRunData } from "../loading.js";
import { distinct, findWhere, groupBy, lookupBy, where } from "../rows.js";
import { metricWithDirection, SCORE_KEY, scoreCell } from "../scores.js";
import { mainSubsetScores, subsetPlot } from "../subset-plot.js";
import { metricWithUnit, unitInWords } from "../units.js";
import { absentPage } from "./absent.js";

const COSTS = [
  { value: "num_output_tokens", text: "Tokens written for an item" },
  { value: "inference_flops", text: "FLOPs for an item" },
];

export async function scenarioPage({ run, summary, params }) {
  const absent = absentPage(run, params, "scenario", run.scenarios);
  if (absent) {
    return absent;
  }
  const scenario = requestedOrFirst(params.scenario, run.scenarios);
  const { key, benchmark } = findWhere(summary.scenarios, { scenario });
  const { scores, comparisons, calibration } = await loadRunData(run.run_id, key);
  const { compute } = await loadRunData(run.run_id, "ranking");
  const models = distinct(scores, "model");
  const subsets = subsetsIn(scores);
  const subset = requestedOrFirst(params.subset, subsets);
  const plotted = models.includes(params.model) ? { model: params.model } : {};
  const computePoints = relatedPoints(compute, scenario, summary.settings);
  return [
    element("h1", {}, scenario),
    benchmark !== scenario && benchmark !== "file" && note(benchmark),
    controls(
      dropdown("Scenario", "scenario", run.scenarios, scenario),
      subsets.length > 1 && dropdown("Subset in the table", "subset", subsets, subset),
      modelDropdown("Models in the plots", models, params.model),
    ),
    subsetSections(where(scores, plotted), models),
    computeSection(where(computePoints, plotted), params.cost, models),
    calibrationSection(where(calibration, plotted), models),
    element("h2", {}, "Every metric"),
    metricTable(where(scores, { subset }), models, comparisons, summary.flags),
  ];
}

function subsetsIn(scores) {
  const named = distinct(scores, "subset").filter((subset) => subset !== "all");
  return ["all", ...named.sort()];
}

// The points of the entries that run the same benchmark, or are settings of the same sweep.
function relatedPoints(points, scenario, settings) {
  const ownPoints = where(points, { scenario });
  if (ownPoints.length === 0) {
    return [];
  }
  const metrics = distinct(ownPoints, "metric");
  const family = familyOf(ownPoints[0], settings);
  return points.filter(
    (point) => metrics.includes(point.metric) && familyOf(point, settings) === family,
  );
}

function familyOf({ benchmark, scenario }, settings) {
  if (benchmark !== "file") {
    return benchmark;
  }
  return findWhere(settings, { scenario })?.sweep_of ?? scenario;
}

function computeSection(points, requestedCost, models) {
  const knownCosts = COSTS.filter((cost) => points.some((point) => point[cost.value] > 0));
  if (knownCosts.length === 0) {
    return null;
  }
  const cost = findWhere(knownCosts, { value: requestedCost }) ?? knownCosts[0];
  const metric = metricWithUnit(points[0]);
  const scale = intervalScale(points);
  const intervalLayer = {
    mark: { type: "rule", opacity: 0.5 },
    encoding: { y: numericAxis("ci_low", metric, scale), y2: { field: "ci_high" } },
  };
  const valueLayer = {
    mark: { type: "line", point: { size: 70 } },
    encoding: { y: numericAxis("value", metric, scale) },
  };
  const pointsWithCost = points.filter((point) => point[cost.value] > 0);
  return [
    element("h2", {}, "Accuracy against compute"),
    note(
      "Each point is a model with one setting, and counts all of its samples. " +
        "Models are ranked only within a setting.",
    ),
    knownCosts.length > 1 && controls(dropdown("Across", "cost", knownCosts, cost.value)),
    chart("Accuracy against compute", pointsWithCost, {
      encoding: {
        x: logAxis(cost.value, cost.text, "~s"),
        color: colourByModel(models),
        tooltip: tooltipFields("model", "scenario", "value", cost.value),
      },
      layer: [intervalLayer, valueLayer],
    }),
  ];
}

function calibrationSection(bins, models) {
  if (bins.length === 0) {
    return null;
  }
  const axes = {
    x: numericAxis("confidence", "Confidence", { domain: [0, 1] }),
    y: numericAxis("accuracy", "Accuracy", { domain: [0, 1] }),
  };
  const diagonalLayer = {
    data: {
      values: [
        { confidence: 0, accuracy: 0 },
        { confidence: 1, accuracy: 1 },
      ],
    },
    mark: { type: "line", strokeDash: [4, 4], color: themeColour("soft"), strokeWidth: 1 },
    encoding: axes,
  };
  const curveLayer = {
    mark: { type: "line", point: true },
    encoding: { ...axes, color: colourByModel(models), tooltip: tooltipFields("model", "n") },
  };
  return [
    element("h2", {}, "Calibration"),
    note("Each point is a tenth of the answers. Below the diagonal, a model is overconfident."),
    chart("Accuracy against confidence", bins, { layer: [diagonalLayer, curveLayer] }),
  ];
}

function subsetSections(scores, models) {
  const all = mainSubsetScores(scores);
  // A group is a subset with a name such as "gender=female".
  const groups = all.filter((score) => score.subset.includes("="));
  const subsets = all.filter((score) => !score.subset.includes("="));
  return [
    subsets.length > 0 && [
      element("h2", {}, "Subsets"),
      note("The main score in each, with its 95% interval."),
      subsetPlot("Scores by subset", subsets, models),
    ],
    groups.length > 0 && [
      element("h2", {}, "Groups"),
      note("The main score in each, with its 95% interval. The `group_gap` rows test the gaps."),
      subsetPlot("Scores by group", groups, models),
    ],
  ];
}

// `scores` are those of one subset.
function metricTable(scores, models, comparisons, flags) {
  const scoresOf = lookupBy(scores, SCORE_KEY);
  const comparisonsOf = lookupBy(comparisons, SCORE_KEY);
  const rows = [];
  for (const category of categoriesIn(scores)) {
    for (const metricScores of groupBy(where(scores, { category }), ["metric", "perturbation"])) {
      const first = metricScores[0];
      const cells = models.map((model) => {
        const found = scoresOf({ ...first, model });
        return found.map((score) => scoreCell(score, comparisonsOf(score), flags));
      });
      rows.push([metricHeading(first), ...cells]);
    }
  }
  return table("Every metric", ["Metric", ...models], rows);
}

function metricHeading(score) {
  const details = [score.category, unitInWords(score)].filter(Boolean);
  if (score.perturbation !== "none") {
    details.push(score.perturbation);
  }
  return [metricWithDirection(score), small(details.join(", "))];
}
