// Did anything get worse last night?

import { currentAddressWith, pageAddress } from "../address.js";
import { checkpointSection } from "../checkpoints.js";
import { comparisonTone, describeComparison, withoutRepeatedDrift } from "../comparisons.js";
import { badge, element, link, message, note, paragraph, small, spreadRow, table } from "../dom.js";
import { asWords, formatCount, formatNumber, formatSigned } from "../format.js";
import { eventCard, eventsOf } from "../incidents.js";
import { countBy, distinct, findWhere, groupBy, pick, where } from "../rows.js";
import { latestRun, runResult } from "../runs.js";
import { scoresByModel } from "../score-tables.js";
import { SCORE_KEY, scoreName } from "../scores.js";
import { formatAmount } from "../units.js";

const CARDS_SHOWN = 12;
const BLIND_SPOTS_SHOWN = 5;
const UNCOMPARED_NAMED = 10;
const DECISIONS = { accept: "Accepted", exclude: "Excluded", include: "Included again" };

export function homePage({ run, runs, summary, params }) {
  const open = where(summary.incidents, { state: "open" });
  const closed = summary.incidents.filter((incident) => incident.state !== "open");
  const improved = where(summary.comparisons, { verdict: "improved" }).filter(
    (comparison) => !findWhere(summary.incidents, pick(comparison, ["model", "scenario"])),
  );
  const cardOf = (event) => eventCard(event, run, summary);
  return [
    answerCard(run, summary, open.length),
    section("Open incidents", eventsOf(open), cardOf, params),
    section("Closed in this run", eventsOf(closed), cardOf, params),
    section("Better", groupByScore(improved), changeCard, params),
    otherSuitesSection(runs, run),
    checkpointSection(summary.checkpoints),
    mainScoresSection(summary),
  ];
}

// Each score's comparisons, the surest first.
function groupByScore(comparisons) {
  const groups = groupBy(comparisons, SCORE_KEY);
  return groups.sort((one, other) => one[0].p_adjusted - other[0].p_adjusted);
}

function answerCard(run, summary, openCount) {
  const { comparisons, models, warnings, flags, threats } = summary;
  const answer = overallAnswer(run, summary, openCount);
  const modelCount = formatCount(models.length, "model");
  const scenarioCount = formatCount(run.scenarios.length, "scenario");
  const content = [
    note("Did anything get worse?"),
    element("h1", {}, answer.text),
    paragraph(
      `${run.suite}, ${run.run_date}: ${modelCount} on ${scenarioCount}. `,
      describeVerdicts(comparisons),
    ),
  ];
  if (openCount === 0) {
    content.push(blindSpots(comparisons));
  }
  content.push(failedModels(models), uncompared(comparisons));
  content.push(summary.decisions.map(describeDecision));
  if (!run.official) {
    content.push(paragraph("This run is not official: its models or its limit were overridden."));
  }
  if (run.error) {
    content.push(message(run.error));
  }
  if (warnings.length > 0) {
    const text = `${formatCount(warnings.length, "check")} did not hold`;
    content.push(link(pageAddress("checks"), text));
  }
  if (flags.length > 0) {
    const text = `The audits raised ${formatCount(flags.length, "flag")}`;
    content.push(paragraph(link(pageAddress("audits"), text)));
  }
  if (threats.length > 0) {
    content.push(paragraph(link(pageAddress("threats"), describeThreats(threats))));
  }
  return element("section", { class: `card answer ${answer.tone}` }, content);
}

function overallAnswer(run, { comparisons, incidents }, openCount) {
  if (run.status === "failed") {
    return { tone: "bad", text: "Unknown: the run failed" };
  }
  if (openCount > 0) {
    const verb = openCount === 1 ? "is" : "are";
    return { tone: "bad", text: `${formatCount(openCount, "incident")} ${verb} open` };
  }
  if (findWhere(incidents, { state: "accepted" })) {
    return { tone: "warn", text: "Yes, and it was accepted" };
  }
  if (run.status === "partial") {
    return { tone: "warn", text: "Not as far as is known, but the run is incomplete" };
  }
  if (comparisons.every((comparison) => comparison.p_adjusted == null)) {
    return { tone: "", text: "There is nothing to compare with yet" };
  }
  const verdicts = distinct(comparisons, "verdict");
  if (verdicts.includes("not_comparable")) {
    return { tone: "warn", text: "No, but some scores could not be compared" };
  }
  if (verdicts.includes("inconclusive")) {
    return { tone: "good", text: "No regression was found" };
  }
  return { tone: "good", text: "No, nothing got worse" };
}

function describeVerdicts(comparisons) {
  if (comparisons.length === 0) {
    return null;
  }
  const verdicts = comparisons.map((each) => ({
    verdict: each.value == null && each.delta == null ? "without a score" : each.verdict,
  }));
  const counts = countBy(verdicts, "verdict").map(
    ({ value, count }) => `${count.toLocaleString("en")} ${asWords(value)}`,
  );
  return `${formatCount(comparisons.length, "comparison")} with the runs before: ${counts.join(", ")}.`;
}

function failedModels(models) {
  return where(models, { status: "failed" }).map((model) =>
    note(badge("failed", "bad"), ` ${model.model}: `, model.error),
  );
}

function uncompared(comparisons) {
  const groups = groupBy(where(comparisons, { verdict: "not_comparable" }), ["reason"]);
  return groups.map((rows) => {
    const names = [...new Set(rows.map((row) => `${row.model} on ${row.scenario}`))];
    const more = names.length > UNCOMPARED_NAMED && ` and ${names.length - UNCOMPARED_NAMED} more`;
    const named = names.slice(0, UNCOMPARED_NAMED).join(", ");
    return note(badge("not compared", "warn"), " ", named, more, ". ", rows[0].reason);
  });
}

function blindSpots(comparisons) {
  const unsure = comparisons
    .filter((each) => each.detectable && each.baseline !== "trend" && each.scenario !== "all")
    .sort((one, other) => other.detectable - one.detectable);
  const spots = groupBy(unsure, ["scenario", "metric"])
    .slice(0, BLIND_SPOTS_SHOWN)
    .map(([each]) => `${formatNumber(each.detectable)} on ${each.scenario} (${each.metric})`);
  return spots.length > 0 && note(`It could have missed a drop of up to ${spots.join(", ")}.`);
}

function describeDecision({ action, model, scenario, decided_by, decided_at, why }) {
  const scope = [model, scenario].filter(Boolean).join(" on ");
  const what = `${DECISIONS[action]}${scope && ` for ${scope}`}`;
  return paragraph(`${what} by ${decided_by} on ${decided_at.slice(0, 10)}`, why && `: ${why}`);
}

function describeThreats(threats) {
  const counts = countBy(threats, "threat_status").map(
    ({ value, count }) => `${count} ${asWords(value)}`,
  );
  return `Threat models, for each model: ${counts.join(", ")}`;
}

function section(title, subjects, cardOf, params) {
  if (subjects.length === 0) {
    return null;
  }
  const heading = element("h2", {}, title);
  if (params.all || subjects.length <= CARDS_SHOWN) {
    return [heading, subjects.map(cardOf)];
  }
  return [
    heading,
    subjects.slice(0, CARDS_SHOWN).map(cardOf),
    link(currentAddressWith({ all: 1 }), `Show all ${subjects.length}`),
  ];
}

// One score, against each baseline that found the change.
function changeCard(comparisons) {
  const first = comparisons[0];
  return element(
    "article",
    { class: `card ${comparisonTone(first)}` },
    changeHeading(first),
    withoutRepeatedDrift(comparisons).map((comparison) => note(describeComparison(comparison))),
    spreadRow(paragraph("What changed: ", causeBadges(first)), paragraph(changeLinks(first))),
  );
}

function changeHeading(comparison) {
  const { model, scenario } = comparison;
  let title;
  let figure;
  if (comparison.metric === "pooled") {
    title = `${model} on all scenarios together `;
    figure = formatSigned(comparison.delta);
  } else {
    title = [`${model} on ${scenario} `, small(scoreName(comparison))];
    figure = [comparison.base_value, comparison.value]
      .map((value) => formatAmount(value, comparison.metric))
      .join(" → ");
  }
  return spreadRow(element("h3", {}, title), element("span", { class: "figure" }, figure));
}

function causeBadges(comparison) {
  if (!comparison.changed) {
    return "nothing that is recorded";
  }
  return comparison.changed.split(", ").map((cause) => [badge(cause, "warn"), " "]);
}

function changeLinks(comparison) {
  if (comparison.metric === "pooled") {
    return link(pageAddress("matrix", { view: `model:${comparison.model}` }), "See its scores");
  }
  const trendAddress = pageAddress("trends", pick(comparison, ["scenario", "category", "model"]));
  return [itemsLink(comparison), " · ", link(trendAddress, "Trend")];
}

function itemsLink(comparison) {
  const params = { ...pick(comparison, SCORE_KEY), base: comparison.base_run_id };
  if (comparison.n_lost + comparison.n_gained > 0) {
    return link(pageAddress("items", { ...params, filter: "flipped" }), "See the flipped items");
  }
  return link(pageAddress("items", { ...params, filter: "all" }), "See the items");
}

function otherSuitesSection(runs, run) {
  const otherSuites = distinct(runs, "suite").filter((suite) => suite !== run.suite);
  if (otherSuites.length === 0) {
    return null;
  }
  const rows = otherSuites.map((suite) => {
    const latest = latestRun(where(runs, { suite }));
    const result = runResult(latest);
    return [
      link(pageAddress("home", { run: latest.run_id }), suite),
      latest.run_date,
      badge(result.text, result.tone),
    ];
  });
  return [
    element("h2", {}, "Other suites"),
    table("Other suites", ["Suite", "Last run", "Result"], rows),
  ];
}

function mainScoresSection(summary) {
  if (summary.models.length === 0) {
    return null;
  }
  const mainScores = where(summary.headlines, { is_main: true });
  return [element("h2", {}, "Main scores"), scoresByModel(mainScores, summary)];
}
