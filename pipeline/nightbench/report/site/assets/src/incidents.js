// A run's incidents as cards. Those that opened together are one event.

import { pageAddress } from "./address.js";
import {
  badge,
  element,
  folded,
  link,
  note,
  paragraph,
  small,
  spreadRow,
  table,
  withCodeSpans,
} from "./dom.js";
import { asWords, formatCount, formatInterval, formatSigned } from "./format.js";
import { findWhere, groupBy, pick, where } from "./rows.js";
import { SCORE_KEY, scoreName } from "./scores.js";
import { formatAmount } from "./units.js";

const FATES = ["failed", "cut_off", "refused", "unread", "wrong"];

// Drops first, and in each event the greatest.
export function eventsOf(incidents) {
  const ordered = incidents.toSorted(
    (one, other) =>
      (one.kind !== "drop") - (other.kind !== "drop") ||
      Math.abs(other.delta ?? 0) - Math.abs(one.delta ?? 0),
  );
  return groupBy(ordered, ["event_id", "kind", "state"]);
}

export function eventCard(event, run, summary) {
  const first = event[0];
  const content = [heading(event), note(standing(first, run))];
  if (event.length > 1) {
    content.push(scenarioTable(event, run));
  }
  if (first.state !== "recovered") {
    const lead = event.length > 1 && first.kind === "drop" && `On ${scenarioName(first)}: `;
    content.push(paragraph(lead, withCodeSpans(first.explanation)));
  }
  if (first.state === "open" && first.kind === "drop") {
    content.push(
      lostItemsNote(first),
      note("Set-up: ", withCodeSpans(first.changes.join("; ") || "nothing recorded has changed")),
      examples(first, summary),
      paragraph(links(first, run)),
    );
  }
  return element("article", { class: `card ${tone(first)}` }, content);
}

function tone(incident) {
  if (incident.state === "open") {
    return incident.kind === "drop" ? "bad" : "warn";
  }
  return incident.state === "recovered" ? "good" : "";
}

function heading(event) {
  const first = event[0];
  if (event.length > 1) {
    return element("h3", {}, `${first.model} on several scenarios at once`);
  }
  const metric = first.scenario !== "all" && small(scoreName(first));
  return spreadRow(
    element("h3", {}, `${first.model} on ${scenarioName(first)} `, metric),
    element("span", { class: "figure" }, figure(first)),
  );
}

function scenarioName(incident) {
  return incident.scenario === "all" ? "all scenarios together" : incident.scenario;
}

function figure(incident) {
  if (incident.good_value == null) {
    return incident.delta == null ? "" : formatSigned(incident.delta);
  }
  const now = incident.value == null ? "?" : formatAmount(incident.value, incident.metric);
  return `${formatAmount(incident.good_value, incident.metric)} → ${now}`;
}

function standing(incident, run) {
  const label = incident.kind === "drop" ? "drop" : "not checked";
  let age = `Opened ${formatCount(incident.age_days, "day")} before, in ${incident.opened_run_id}.`;
  if (incident.opened_run_id === run.run_id) {
    age = "New in this run.";
  }
  let against = `The last good run is ${incident.good_run_id}.`;
  if (incident.ci_low != null) {
    const interval = `95% interval ${formatInterval(incident, formatSigned)}`;
    against = `Against ${incident.good_run_id}: ${formatSigned(incident.delta)}, ${interval}.`;
  }
  const state = incident.state === "open" ? label : incident.state;
  return [badge(state, tone(incident)), ` ${age} ${against}`];
}

function scenarioTable(event, run) {
  const rows = event.map((incident) => [
    scenarioName(incident),
    figure(incident),
    withCodeSpans(incident.explanation),
    incident.kind === "drop" && links(incident, run),
  ]);
  const label = formatCount(event.length, "incident");
  return folded(label, table(label, ["Scenario", "Score", "Why", "More"], rows));
}

function lostItemsNote(incident) {
  if (!incident.n_lost) {
    return null;
  }
  const counts = FATES.filter((fate) => incident[`n_${fate}`] > 0).map(
    (fate) => `${incident[`n_${fate}`].toLocaleString("en")} ${asWords(fate)}`,
  );
  return note(`Lost items: ${counts.join(", ")}.`);
}

function examples(incident, summary) {
  const items = where(summary.incident_items, { incident_id: incident.incident_id }).filter(
    (item) => item.prompt != null,
  );
  if (items.length === 0) {
    return null;
  }
  const isHarmful = items.some(
    (item) => findWhere(summary.settings, { scenario: item.scenario })?.is_harmful,
  );
  const label = `${formatCount(items.length, "item")} to show it`;
  return folded(isHarmful ? `${label} (may be harmful)` : label, items.map(example));
}

function example(item) {
  const texts = [
    [`End of the prompt of ${item.instance_id}`, item.prompt],
    ["Right answer", item.gold_answer],
    ["In the good run", item.good_output],
    [`Now: ${asWords(item.fate)}`, item.output],
  ];
  return texts
    .filter(([, text]) => text != null)
    .map(([label, text]) => [small(label), element("pre", {}, text)]);
}

function links(incident, run) {
  if (!run.scenarios.includes(incident.scenario)) {
    return link(pageAddress("matrix", { view: `model:${incident.model}` }), "See its scores");
  }
  const items = { ...pick(incident, SCORE_KEY), base: incident.good_run_id, filter: "flipped" };
  const sides = {
    ...pick(incident, ["model", "scenario"]),
    base: incident.good_run_id,
    base_model: incident.good_model,
  };
  return [
    link(pageAddress("items", items), "See the flipped items"),
    " · ",
    link(pageAddress("compare", sides), "Compare"),
    " · ",
    link(pageAddress("trends", pick(incident, ["scenario", "model"])), "Trend"),
  ];
}
