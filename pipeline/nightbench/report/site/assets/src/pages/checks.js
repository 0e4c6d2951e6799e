// What was not measured, what the data checks found, and what is known of each model.

import { categoriesIn, coverageBadge } from "../categories.js";
import { badge, bold, element, message, note, small, table } from "../dom.js";
import { capitalize } from "../format.js";
import { loadRunData } from "../loading.js";
import { distinct, groupBy, lookupBy, where } from "../rows.js";

export async function checksPage({ run, summary }) {
  const { checks, transparency } = await loadRunData(run.run_id, "checks");
  const failed = where(checks, { success: false });
  return [
    element("h1", {}, "Coverage and checks"),
    coverageTable(summary.coverage),
    coverageGapNotes(summary.coverage),
    element("h2", {}, "Data checks"),
    note(`${checks.length - failed.length} of ${checks.length} held.`),
    failed.map(failedCheckCard),
    modelSection(summary.models, transparency),
  ];
}

function coverageTable(coverage) {
  if (coverage.length === 0) {
    return null;
  }
  const categories = categoriesIn(coverage);
  const coverageOf = lookupBy(coverage, ["scenario", "category"]);
  const rows = distinct(coverage, "scenario").map((scenario) => {
    const cells = categories.map((category) =>
      coverageOf({ scenario, category }).map(coverageCell),
    );
    return [scenario, ...cells];
  });
  return table("Coverage", ["Scenario", ...categories.map(capitalize)], rows);
}

function coverageCell(row) {
  const { text, tone } = coverageBadge(row);
  return badge(text, tone);
}

function coverageGapNotes(coverage) {
  const gaps = coverage.filter((row) => row.reason && !row.is_left_out);
  return groupBy(gaps, ["category", "reason"]).map((similarGaps) => {
    const { category, reason } = similarGaps[0];
    const scenarios = distinct(similarGaps, "scenario").join(", ");
    return note(bold(`${capitalize(category)} on ${scenarios}: `), reason);
  });
}

function failedCheckCard(check) {
  const severity = badge(check.severity, check.severity === "error" ? "bad" : "warn");
  return element(
    "article",
    { class: "card" },
    element("h3", {}, severity, ` ${check.check_name} `, small(checkSubject(check))),
    message(check.detail),
  );
}

function checkSubject(check) {
  const names = [check.scenario, check.model].filter((name) => name !== "all");
  return names.join(", ") || check.stage;
}

function modelSection(models, transparency) {
  if (models.length === 0) {
    return null;
  }
  const rows = models.map((row) => [
    [row.model, small(row.model_id)],
    modelStatus(row),
    [row.backend, row.dtype, row.device].filter(Boolean).join(", "),
    where(transparency, { model: row.model }).map(transparencyLine),
  ]);
  return [
    element("h2", {}, "Models"),
    table("Models", ["Model", "Status", "Ran on", "Transparency"], rows),
  ];
}

function modelStatus({ status, error }) {
  if (error) {
    return [badge(status, "bad"), note(error)];
  }
  return badge(status, "good");
}

function transparencyLine(row) {
  const attributes = row.disclosed ? {} : { class: "soft" };
  return element("div", attributes, `${row.item}: ${row.statement ?? "not disclosed"}`);
}
