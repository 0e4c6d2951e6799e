// The prompts and outputs behind one score, beside a baseline's.

import { currentAddressWith, pageAddress } from "../address.js";
import { comparisonTone, describeComparison, withoutRepeatedDrift } from "../comparisons.js";
import { dropdown } from "../controls.js";
import { badge, bold, element, link, note, paragraph, spreadRow, withCodeSpans } from "../dom.js";
import { flagBadge, flagsOn } from "../flags.js";
import { asWords, formatCount } from "../format.js";
import { itemList } from "../items/list.js";
import { filterPairs, itemColumn, itemPath, loadItemSet, pairItems } from "../items/pairs.js";
import { loadRunData } from "../loading.js";
import { distinct, findWhere, pick, where } from "../rows.js";
import { SCORE_KEY, scoreInterval, scoreName } from "../scores.js";
import { formatAmount } from "../units.js";
import { absentPage } from "./absent.js";

export async function itemsPage({ run, runs, summary, params }) {
  const noScenario = absentPage(run, params, "scenario", run.scenarios);
  if (noScenario) {
    return noScenario;
  }
  const scenario = params.scenario ?? run.scenarios[0];
  const scenarioKey = findWhere(summary.scenarios, { scenario }).key;
  const { scores, comparisons } = await loadRunData(run.run_id, scenarioKey);
  const models = distinct(scores, "model");
  const noModel = absentPage(run, params, "model", models);
  if (noModel) {
    return noModel;
  }
  const model = params.model ?? models[0];
  const modelScores = where(scores, { model });
  const mainScore = findWhere(modelScores, { is_main: true, subset: "all" });
  const requestedScore = pick(params, ["subset", "perturbation", "metric"]);
  const score = findWhere(modelScores, requestedScore) ?? mainScore;

  const scoreComparisons = where(comparisons, pick(score, SCORE_KEY));
  const mainComparisons = where(comparisons, pick(mainScore, SCORE_KEY));
  const goodRuns = goodRunsOf(summary.incidents, model, scenario);
  const baselines = usableBaselines([...goodRuns, ...mainComparisons, ...scoreComparisons], runs);
  const baseline = findWhere(baselines, { base_run_id: params.base }) ?? baselines[0];

  const itemSet = await loadItemSet(run.run_id, model, scenario);
  let baseSet = null;
  if (baseline) {
    baseSet = await loadItemSet(baseline.base_run_id, baseline.base_model, scenario);
  }
  const itemScore = firstWithItemValues([score, mainScore, ...modelScores], itemSet) ?? mainScore;
  let pairs = pairItems(itemSet.items, baseSet?.items ?? [], itemScore, score.subset);
  if (params.item) {
    pairs = pairs.filter((pair) => itemPath(pair.item) === params.item);
  }
  const filters = filterPairs(pairs, itemScore, baseSet !== null);
  const view = { score: itemScore, itemSet, baseSet };
  const modelChoice = models.length > 1 && dropdown("Model", "model", models, model);
  return [
    scoreHeading(score),
    withoutRepeatedDrift(scoreComparisons).map(comparisonNote),
    flagsOn(score, summary.flags).map(flagNote),
    params.item && note(link(currentAddressWith({ item: null }), "Show every item")),
    itemScore !== score &&
      note(`Single items have no ${score.metric}, so they show ${itemScore.metric}.`),
    await itemList(filters, view, params, modelChoice, baselineDropdown(baselines, baseline)),
  ];
}

// While a drop is open, the run before shows no flips, and the last good run does.
function goodRunsOf(incidents, model, scenario) {
  return where(incidents, { model, state: "open", kind: "drop" })
    .filter((incident) => incident.scenario === scenario || incident.scenario === "all")
    .map((incident) => ({ base_run_id: incident.good_run_id, base_model: incident.good_model }));
}

// The comparisons with a run that is still in the store, and whose items can be paired.
function usableBaselines(comparisons, runs) {
  const runIds = distinct(runs, "run_id");
  return comparisons.filter(
    (row) => row.verdict !== "not_comparable" && runIds.includes(row.base_run_id),
  );
}

// Some metrics, such as calibration error, have no value for a single item.
function firstWithItemValues(scores, itemSet) {
  const columns = Object.keys(itemSet.items[0] ?? {});
  return scores.find((score) => columns.includes(itemColumn(score)));
}

function scoreHeading(score) {
  const { model, scenario } = score;
  return [
    spreadRow(
      element("h1", {}, `${model} on ${scenario}`),
      link(pageAddress("scenario", { scenario }), "Every metric of this scenario"),
    ),
    paragraph(
      `${scoreName(score)}: `,
      bold(formatAmount(score.value, score.metric)),
      score.ci_low != null && ` (${scoreInterval(score)})`,
      ` on ${formatCount(score.n, "item")}. `,
      withCodeSpans(score.null_reason ?? ""),
    ),
  ];
}

function comparisonNote(comparison) {
  const verdict = badge(asWords(comparison.verdict), comparisonTone(comparison));
  return note(verdict, " ", describeComparison(comparison));
}

function flagNote(flag) {
  return note(flagBadge([flag]), " ", flag.detail);
}

function baselineDropdown(baselines, chosen) {
  const runIds = distinct(baselines, "base_run_id");
  if (runIds.length < 2) {
    return null;
  }
  return dropdown("Flipped since", "base", runIds, chosen.base_run_id);
}
