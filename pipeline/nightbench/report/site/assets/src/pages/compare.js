// Which of two models, runs or checkpoints is better, where, and at what cost.

import { currentAddressWith, requestedOrFirst } from "../address.js";
import { contrast } from "../contrast/pairing.js";
import { loadSide } from "../contrast/sides.js";
import { costTable, differenceTable } from "../contrast/tables.js";
import { controls, dropdown } from "../controls.js";
import { element, folded, link, note, paragraph } from "../dom.js";
import { formatCount } from "../format.js";
import { itemList } from "../items/list.js";
import { pairItems } from "../items/pairs.js";
import { loadRunData } from "../loading.js";
import { distinct, findWhere, where } from "../rows.js";
import { runLabel, runsUpTo } from "../runs.js";
import { mainSubsetScores, subsetPlot } from "../subset-plot.js";
import { absentPage } from "./absent.js";

export async function comparePage({ run, runs, summary, params }) {
  const models = distinct(summary.models, "model");
  const scoredRuns = runs.filter((each) => each.scenarios.length > 0);
  const baseRun = params.base
    ? findWhere(scoredRuns, { run_id: params.base })
    : defaultBaseRun(run, runs, models);
  if (!baseRun) {
    const again = link(currentAddressWith({ base: null, base_model: null }), "Choose another");
    return [element("h1", {}, `There are no scores of ${params.base}`), paragraph(again)];
  }
  const baseModels = distinct((await loadRunData(baseRun.run_id, "summary")).models, "model");
  const absent =
    absentPage(run, params, "model", models) ??
    absentPage(baseRun, params, "base_model", baseModels);
  if (absent) {
    return absent;
  }
  const model = params.model ?? models[0];
  const baseModel = params.base_model ?? defaultBaseModel(model, baseModels, baseRun === run);
  const runOptions = scoredRuns.map((each) => ({ value: each.run_id, text: runLabel(each) }));
  const swapped = { run: baseRun.run_id, model: baseModel, base: run.run_id, base_model: model };
  const choices = controls(
    dropdown("Model", "model", models, model),
    dropdown("Against", "base_model", baseModels, baseModel),
    dropdown("In the run", "base", runOptions.reverse(), baseRun.run_id, (change) =>
      currentAddressWith({ ...change, model, base_model: null }),
    ),
    element("a", { class: "swap", href: currentAddressWith(swapped) }, "Swap"),
  );
  if (baseRun === run && baseModel === model) {
    return [element("h1", {}, "Compare"), choices, note("Choose another model or another run.")];
  }
  const [ours, theirs] = await Promise.all([
    namedSide(run, model, baseRun, baseModel),
    namedSide(baseRun, baseModel, run, model),
  ]);
  const comparisons = contrast(ours, theirs);
  return [
    answerCard(comparisons, ours, theirs),
    choices,
    await details(comparisons, ours, theirs, params),
  ];
}

// Another model of the run; or for a run of one model, the run before.
function defaultBaseRun(run, runs, models) {
  const earlier = runsUpTo(runs, run).filter(
    (each) => each !== run && each.scenarios.length > 0 && !each.excluded,
  );
  return models.length > 1 ? run : (earlier.at(-1) ?? run);
}

function defaultBaseModel(model, baseModels, isSameRun) {
  if (isSameRun) {
    return baseModels.find((each) => each !== model) ?? model;
  }
  return requestedOrFirst(model, baseModels);
}

// Its name is as short as will tell it from the other side.
async function namedSide(run, model, otherRun, otherModel) {
  const hasOwnStep = run.step != null && run.step !== otherRun.step;
  const when = hasOwnStep ? `step ${run.step}` : run.run_id;
  let name = `${model} in ${when}`;
  if (run === otherRun) {
    name = model;
  } else if (model === otherModel) {
    name = when;
  }
  return { ...(await loadSide(run.run_id, model)), name };
}

function answerCard(comparisons, ours, theirs) {
  const mains = comparisons.filter(({ score }) => score?.is_main);
  const count = (verdict) => where(mains, { verdict }).length;
  const overall = comparisons.find(({ score }) => !score)?.verdict;
  const parts = [
    [count("improved"), `${ours.name} is better on`],
    [count("regressed"), `${theirs.name} is better on`],
    [count("unchanged"), "they are the same on"],
    [count("inconclusive"), "they cannot be told apart on"],
    [count("not_comparable"), "they cannot be compared on"],
  ];
  const counts = parts
    .filter(([n]) => n > 0)
    .map(([n, words]) => `${words} ${n === mains.length && n > 1 ? "all" : n}`);
  return element(
    "section",
    { class: "card answer" },
    note(`Which is better, ${ours.name} or ${theirs.name}?`),
    element("h1", {}, answer(mains, overall, ours, theirs)),
    counts.length > 0 &&
      paragraph(`Of ${formatCount(mains.length, "scenario")}, ${counts.join(", ")}.`),
    ["improved", "regressed"].includes(overall) &&
      count(overall) === 0 &&
      paragraph("No scenario shows it alone, but their differences together do."),
    unsharedNote(ours, theirs),
    unsharedNote(theirs, ours),
  );
}

function answer(mains, overall, ours, theirs) {
  const verdicts = [...distinct(mains, "verdict"), overall].filter(Boolean);
  if (verdicts.includes("improved") && verdicts.includes("regressed")) {
    return "Each is better somewhere";
  }
  if (verdicts.includes("improved") || verdicts.includes("regressed")) {
    return `${verdicts.includes("improved") ? ours.name : theirs.name} is better`;
  }
  if (verdicts.every((verdict) => verdict === "not_comparable")) {
    return "They share no score that can be compared";
  }
  if (verdicts.every((verdict) => verdict === "unchanged")) {
    return "They are the same";
  }
  return "They cannot be told apart";
}

function unsharedNote(one, other) {
  const hasScore = (side, name) =>
    findWhere(side.scenarios.get(name)?.scores ?? [], { is_main: true, subset: "all" })?.value !=
    null;
  const names = [...one.scenarios.keys()].filter(
    (name) => hasScore(one, name) && !hasScore(other, name),
  );
  return names.length > 0 && note(`Only ${one.name} has a score on ${names.join(", ")}.`);
}

async function details(comparisons, ours, theirs, params) {
  const mains = comparisons.filter(({ score }) => !score || score.is_main);
  const others = comparisons.filter((comparison) => !mains.includes(comparison));
  if (comparisons.length === 0) {
    return null;
  }
  const costs = costTable(ours, theirs);
  const paired = mains.filter(({ score, difference }) => score && difference);
  const chosen =
    paired.find(({ score }) => score.scenario === params.scenario) ??
    paired.find(({ verdict }) => verdict === "improved" || verdict === "regressed") ??
    paired[0];
  return [
    element("h2", {}, "Main scores"),
    note(
      `${ours.name} minus ${theirs.name}, on the items that both have, with 95% intervals.`,
      " A verdict also allows for the number of scores that are tested.",
    ),
    differenceTable("Main scores", mains, ours, theirs),
    others.length > 0 &&
      folded("Other categories", differenceTable("Other categories", others, ours, theirs)),
    costs && [element("h2", {}, "Cost"), costs],
    chosen && (await scenarioSection(chosen, paired, ours, theirs, params)),
  ];
}

async function scenarioSection({ score, base }, paired, ours, theirs, params) {
  const { scenario } = score;
  const [own, other] = [ours, theirs].map((side) => side.scenarios.get(scenario));
  const labelled = [ours, theirs].flatMap((side) =>
    side.scenarios.get(scenario).scores.map((each) => ({ ...each, model: side.name })),
  );
  const subsets = mainSubsetScores(labelled);
  const pairs = pairItems(own.set.items, other.set.items, score, "all", base);
  const differing = pairs.filter((pair) => pair.gain !== 0);
  differing.sort((one, next) => Math.abs(next.gain) - Math.abs(one.gain));
  const filters = {
    differing: { label: "All", pairs: differing },
    ahead: { label: `${ours.name} ahead`, pairs: differing.filter((pair) => pair.gain > 0) },
    behind: { label: `${theirs.name} ahead`, pairs: differing.filter((pair) => pair.gain < 0) },
  };
  const view = {
    score,
    baseScore: base,
    itemSet: { ...own.set, name: ours.name },
    baseSet: { ...other.set, name: theirs.name },
  };
  const names = paired.map((comparison) => comparison.score.scenario);
  return [
    element("h2", { id: "detail" }, `Where they differ on ${scenario}`),
    names.length > 1 && controls(dropdown("Scenario", "scenario", names, scenario)),
    subsets.length > 0 && subsetPlot("Scores by subset", subsets, [ours.name, theirs.name]),
    await itemList(filters, view, params),
  ];
}
