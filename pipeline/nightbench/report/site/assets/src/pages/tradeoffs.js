// What goes with what across models, and how much the prompt settings matter.

import { pageAddress, requestedOrFirst } from "../address.js";
import { categoriesIn, categoryWithUnit } from "../categories.js";
import {
  chart,
  fittedScale,
  logAxis,
  numericAxis,
  PALETTE,
  themeColour,
  tooltipFields,
} from "../charts.js";
import { controls, dropdown } from "../controls.js";
import { bold, element, note, small, table } from "../dom.js";
import { capitalize, formatNumber, formatRankRange } from "../format.js";
import { loadRunData } from "../loading.js";
import { distinct, findWhere, groupBy, where } from "../rows.js";

// The traits of a model that can be an axis, each with the format of its ticks.
const TRAIT_FORMATS = { parameters: "~s", cost: "~g" };

export async function tradeoffsPage({ run, params }) {
  const { leaderboard, traits, correlations, sensitivity } = await loadRunData(
    run.run_id,
    "ranking",
  );
  const meanScores = leaderboard.filter((row) => row.mean_score != null);
  return [
    element("h1", {}, "Trade-offs"),
    note("Each model's mean score in two categories, or against its size or its cost for an item."),
    scatterSection(meanScores, traits, params),
    element("h2", {}, "Correlations"),
    correlationTable(correlations),
    sweepSection(sensitivity),
  ];
}

function scatterSection(meanScores, traits, params) {
  const points = traits.map((modelTraits) => modelPoint(modelTraits, meanScores));
  const knownTraits = Object.keys(TRAIT_FORMATS).filter((trait) =>
    points.some((point) => canBePlotted(point, trait)),
  );
  const fields = [...categoriesIn(meanScores), ...knownTraits];
  if (fields.length === 0) {
    return null;
  }
  const y = requestedOrFirst(params.y, fields);
  const otherFields = fields.filter((field) => field !== y);
  const x = requestedOrFirst(params.x, [...otherFields, y]);
  const plotted = points.filter((point) => canBePlotted(point, x) && canBePlotted(point, y));
  const dotLayer = { mark: { type: "circle", size: 110, opacity: 1, color: PALETTE[0] } };
  const labelLayer = {
    mark: { type: "text", dy: -13, color: themeColour("ink"), limit: 160 },
    encoding: { text: { field: "model" } },
  };
  return [
    controls(dropdown("Up", "y", fields, y), dropdown("Across", "x", fields, x)),
    chart(`${y} against ${x}`, mergeOverlapping(plotted, x, y), {
      encoding: {
        x: axisOf(x, meanScores, plotted),
        y: axisOf(y, meanScores, plotted),
        tooltip: tooltipFields("model", x, y),
      },
      layer: [dotLayer, labelLayer],
    }),
  ];
}

// A model's traits, and its mean score under the name of each category.
function modelPoint(modelTraits, meanScores) {
  const point = { ...modelTraits };
  for (const row of where(meanScores, { model: modelTraits.model })) {
    point[row.category] = row.mean_score;
  }
  return point;
}

// A trait's axis is logarithmic, so it has no place for 0.
function canBePlotted(point, field) {
  if (field in TRAIT_FORMATS) {
    return point[field] > 0;
  }
  return point[field] != null;
}

// Models at the same spot share one label.
function mergeOverlapping(points, x, y) {
  return groupBy(points, [x, y]).map((overlapping) => ({
    ...overlapping[0],
    model: distinct(overlapping, "model").join(", "),
  }));
}

function axisOf(field, meanScores, points) {
  if (field in TRAIT_FORMATS) {
    return logAxis(field, categoryWithUnit(field), TRAIT_FORMATS[field]);
  }
  const { higher_is_better } = findWhere(meanScores, { category: field });
  const direction = higher_is_better ? "higher" : "lower";
  const title = `${categoryWithUnit(field)}; ${direction} is better`;
  return numericAxis(field, title, fittedScale(points.map((point) => point[field])));
}

function correlationTable(correlations) {
  if (correlations.length === 0) {
    return note("They need three models whose scores differ.");
  }
  const headings = ["Pair", "Of mean scores", "Within a scenario", "Scenarios", "Models"];
  // Published runs may name a pair in either order.
  const paired = correlations.map((row) => ({ ...row, pair: [row.one, row.other].sort().join() }));
  const rows = groupBy(paired, ["pair"]).map(correlationRow);
  return [
    note(
      "Pearson's, across models. Positive means that better goes with better, or with larger. " +
        "With few models these say little.",
    ),
    table("Correlations", headings, rows),
  ];
}

// From one pair's correlations: one in each scenario, and one of the mean scores.
function correlationRow(correlations) {
  const { one, other } = correlations[0];
  const ofMeanScores = findWhere(correlations, { scenario: "all" });
  const inScenarios = correlations.filter((row) => row.scenario !== "all");
  return [
    `${capitalize(one)} and ${other}`,
    ofMeanScores?.pearson.toFixed(2),
    correlationRange(inScenarios),
    inScenarios.length,
    Math.max(...distinct(correlations, "n_models")),
  ];
}

function correlationRange(correlations) {
  if (correlations.length === 0) {
    return null;
  }
  const values = correlations.map((row) => row.pearson);
  return `${Math.min(...values).toFixed(2)} to ${Math.max(...values).toFixed(2)}`;
}

function sweepSection(sensitivity) {
  if (sensitivity.length === 0) {
    return null;
  }
  const rows = sensitivity.map((row) => [
    [row.sweep_of, small(row.metric)],
    row.model,
    settingCell(row.worst_scenario, row.worst_value),
    settingCell(row.best_scenario, row.best_value),
    formatRankRange(row.best_rank, row.worst_rank),
  ]);
  return [
    element("h2", {}, "Sweeps"),
    note("How far the prompt settings alone move a score and a rank."),
    table("Sweeps", ["Sweep", "Model", "Worst", "Best", "Ranks"], rows),
  ];
}

function settingCell(scenario, value) {
  const href = pageAddress("scenario", { scenario });
  return element("a", { class: "score", href }, bold(formatNumber(value)), small(scenario));
}
