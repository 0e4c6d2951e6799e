// The order of the models under the reader's own weights.

import { amendAddress } from "../address.js";
import { categoriesIn, categoryWithUnit } from "../categories.js";
import { textField } from "../controls.js";
import { badge, bold, element, note, setChildren, small, table, unbroken } from "../dom.js";
import {
  capitalize,
  directionArrow,
  formatNumber,
  formatPercent,
  formatRankRange,
} from "../format.js";
import { loadRunData } from "../loading.js";
import { distinct, findWhere, groupBy, lookupBy, where } from "../rows.js";
import { computeStandings } from "../standings.js";
import { formatAmount } from "../units.js";

export async function leaderboardPage({ run, params }) {
  const { rates, leaderboard, costs } = await loadRunData(run.run_id, "ranking");
  const heading = element("h1", {}, "Leaderboard");
  if (rates.length === 0) {
    return [heading, note("It needs two models that share a score."), leftOutSection(leaderboard)];
  }
  const limit = Number.parseFloat(params.max_cost);
  const overLimit = Number.isNaN(limit)
    ? []
    : costs.filter(({ cost }) => cost == null || cost > limit);
  const kept = rates.filter(({ model }) => !findWhere(overLimit, { model }));
  return [
    heading,
    note("Weigh what matters to you. Merit is the weighted mean of each category's mean win rate."),
    weightedOrder(kept, categoriesIn(rates), costs, params),
    overLimit.map(overLimitNote),
    costNote(costs),
    element("h2", {}, "Mean score in each category"),
    meanScoreTable(leaderboard, distinct(rates, "model")),
    leftOutSection(leaderboard),
  ];
}

// The sliders, and the table that follows them.
function weightedOrder(rates, categories, costs, params) {
  const weights = {};
  for (const category of categories) {
    weights[category] = parseWeight(params[category] ?? (category === "cost" ? 0 : 1));
  }
  const order = element("div", {}, standingsTable(rates, weights, costs));

  function setWeight(category, weight) {
    weights[category] = weight;
    setChildren(order, standingsTable(rates, weights, costs));
    // Setting the address's hash would draw the page again, and end the drag.
    amendAddress(weights);
  }

  const sliders = categories.map((category) =>
    weightSlider(category, weights[category], setWeight),
  );
  const amount = { type: "number", min: 0, step: "any", placeholder: "No limit" };
  const limit = textField("Most money for an item", "max_cost", params.max_cost, amount);
  return [element("div", { class: "card controls" }, sliders, costs.length > 0 && limit), order];
}

function parseWeight(text) {
  const weight = Number(text);
  return Number.isFinite(weight) ? Math.max(weight, 0) : 0;
}

function overLimitNote({ model, cost }) {
  const why = cost == null ? "its cost is not known" : `it costs ${formatCost(cost)}`;
  return note(bold(model), ` is left out by the limit: ${why}.`);
}

function costNote(costs) {
  if (costs.length === 0) {
    return note("To weigh or limit cost, give the models their `prices` or `price_per_hour`.");
  }
  const unpriced = distinct(where(costs, { cost: null }), "model");
  if (unpriced.length > 0) {
    return note(`Cost can be weighed once it is known for ${unpriced.join(", ")}.`);
  }
  return note("Money is in the currency of the suite's prices, as the mean over the scenarios.");
}

function formatCost(cost) {
  return formatAmount(cost, "inference_cost");
}

function weightSlider(category, weight, setWeight) {
  const output = element("output", {}, weight);
  const input = element("input", { type: "range", id: category, min: 0, max: 10, value: weight });
  input.addEventListener("input", () => {
    output.textContent = input.value;
    setWeight(category, Number(input.value));
  });
  const caption = element("span", {}, `${capitalize(category)} `, output);
  return element("label", { for: category }, caption, input);
}

function standingsTable(rates, weights, costs) {
  if (rates.length === 0) {
    return note("No model is within the limit.");
  }
  if (Object.values(weights).every((weight) => weight === 0)) {
    return note("Give a category a weight above 0.");
  }
  const rows = computeStandings(rates, weights).map((standing) => [
    standing.model,
    standing.rank,
    meritCell(standing.merit),
    formatRankRange(standing.rankLow, standing.rankHigh),
    formatPercent(standing.chanceFirst),
    standing.isPareto && badge("Pareto set", "good"),
    ...where(costs, { model: standing.model }).map(({ cost }) => unbroken(formatCost(cost))),
  ]);
  const headings = ["Model", "Rank", "Merit", "95% of ranks", "Chance of being first", "Trade-off"];
  if (costs.length > 0) {
    headings.push("Money");
  }
  return table("Order", headings, rows);
}

function meritCell(merit) {
  const meter = element("meter", { value: merit, "aria-hidden": true });
  return element("span", { class: "score" }, meter, formatNumber(merit));
}

function meanScoreTable(leaderboard, models) {
  const categories = categoriesIn(leaderboard.filter((row) => row.mean_win_rate != null));
  const headings = categories.map((category) => {
    const arrow = directionArrow(findWhere(leaderboard, { category }));
    return `${categoryWithUnit(category)} ${arrow}`;
  });
  const rowsOf = lookupBy(leaderboard, ["model", "category"]);
  const rows = models.map((model) => {
    const cells = categories.map((category) => rowsOf({ model, category }).map(meanScoreCell));
    return [model, ...cells];
  });
  return table("Mean scores", ["Model", ...headings], rows);
}

function meanScoreCell(row) {
  const metric = row.category === "efficiency" ? "inference_runtime" : null;
  const meanScore = bold(formatAmount(row.mean_score, metric));
  return element("span", { class: "score" }, meanScore, small(describeRank(row)));
}

function describeRank({ ranking, rank_low, rank_high }) {
  if (ranking == null) {
    return null;
  }
  if (rank_low < rank_high) {
    return `rank ${ranking} (${formatRankRange(rank_low, rank_high)})`;
  }
  return `rank ${ranking}`;
}

function leftOutSection(leaderboard) {
  const withGaps = leaderboard.filter((row) => row.left_out);
  if (withGaps.length === 0) {
    return null;
  }
  const notes = groupBy(withGaps, ["category"]).map((rows) => {
    const { category, left_out } = rows.at(-1);
    return note(bold(`${capitalize(category)}: `), left_out);
  });
  return [element("h2", {}, "Left out"), notes];
}
