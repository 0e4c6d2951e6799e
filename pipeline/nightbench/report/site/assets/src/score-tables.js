// Tables of headline scores: scenarios down, and models or categories across.

import { pageAddress } from "./address.js";
import { categoriesIn, coverageBadge } from "./categories.js";
import { element, link, small, table, withoutBackticks } from "./dom.js";
import { capitalize } from "./format.js";
import { distinct, findWhere, groupBy, lookupBy, where } from "./rows.js";
import { metricCaption, metricWithDirection, SCORE_KEY, scoreCell } from "./scores.js";

export function scoresByModel(scores, summary) {
  const models = distinct(summary.models, "model");
  const comparisonsOf = lookupBy(summary.comparisons, SCORE_KEY);
  const rows = groupBy(scores, ["scenario"]).map((scenarioScores) => {
    const first = scenarioScores[0];
    const cells = models.map((model) => {
      const score = findWhere(scenarioScores, { model });
      if (!score) {
        return gapCell();
      }
      // Models that were asked in different ways have different main metrics.
      const caption = score.metric === first.metric ? null : metricWithDirection(score);
      return scoreCell(score, comparisonsOf(score), summary.flags, caption);
    });
    return [[scenarioLink(first.scenario), small(metricCaption(first))], ...cells];
  });
  return table("Scores", ["Scenario", ...models], rows);
}

export function scoresByCategory(scores, summary) {
  const categories = categoriesIn([...scores, ...where(summary.coverage, { is_left_out: false })]);
  const comparisonsOf = lookupBy(summary.comparisons, SCORE_KEY);
  const rows = distinct(scores, "scenario").map((scenario) => {
    const cells = categories.map((category) => {
      const score = findWhere(scores, { scenario, category });
      if (!score) {
        return gapCell(findWhere(summary.coverage, { scenario, category }));
      }
      return scoreCell(score, comparisonsOf(score), summary.flags, metricWithDirection(score));
    });
    return [scenarioLink(scenario), ...cells];
  });
  return table("Scores", ["Scenario", ...categories.map(capitalize)], rows);
}

function scenarioLink(scenario) {
  return link(pageAddress("scenario", { scenario }), scenario);
}

// `coverage` is the row that says why there is no score, if there is such a row.
function gapCell(coverage) {
  const title = withoutBackticks(coverage?.reason);
  const text = coverage?.status === "measured" ? "no score" : coverageBadge(coverage).text;
  return link(pageAddress("checks"), element("small", { title }, text));
}
