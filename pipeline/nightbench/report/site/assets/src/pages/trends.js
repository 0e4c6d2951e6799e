// The suite's official runs up to the one on show: every scenario at a glance, or one in detail.

import { pageAddress, requestedOrFirst } from "../address.js";
import { categoriesIn } from "../categories.js";
import { checkpointSection } from "../checkpoints.js";
import { controls, dropdown, modelDropdown } from "../controls.js";
import { badge, element, link, note, spreadRow, table, unbroken } from "../dom.js";
import { formatCount } from "../format.js";
import { loadData, loadRunData } from "../loading.js";
import { distinct, findWhere, where } from "../rows.js";
import { runLabel, runsUpTo } from "../runs.js";
import { trendChart } from "../trends/detail.js";
import { overview } from "../trends/overview.js";
import { placed, placesOf, spansOf, spansOn } from "../trends/timeline.js";
import { absentPage } from "./absent.js";

const INCIDENTS_LISTED = 50;
const STATE_TONES = { open: "bad", recovered: "good", accepted: "" };

export async function trendsPage({ run, runs, renames, summary, params }) {
  const counted = where(runsUpTo(runs, run), { official: true, excluded: false });
  const heading = element("h1", {}, "Trends");
  if (counted.every((each) => each.scenarios.length === 0)) {
    return [heading, note("Up to this run, the suite has no official run with scores.")];
  }
  const axes = counted.some((each) => each.step != null) ? ["step", "date"] : ["date"];
  const by = requestedOrFirst(params.by, axes);
  const places = placesOf(counted, by === "step");
  const months = await loadMonths(run, counted, (month) => month);
  const incidents = months.flatMap((month) => month.incidents);
  const history = {
    run,
    counted,
    renames,
    places,
    by,
    spans: spansOf(placed(incidents, places, renames)),
    axisChoice: axes.length > 1 && dropdown("Across", "by", axes, by),
  };
  if (params.scenario) {
    return scenarioDetail(history, params);
  }
  const mains = placed(
    months.flatMap((month) => month.mains),
    places,
    renames,
  );
  return [
    heading,
    note(`${describe(history)} A red span is an incident. Open a scenario for its runs.`),
    history.axisChoice && controls(history.axisChoice),
    overview(mains, history.spans, distinct(mains, "model"), places, params.by),
    checkpointSection(summary.checkpoints),
    incidentSection(history.spans, places),
  ];
}

function loadMonths(run, runs, nameOf) {
  const names = distinct(runs, "month").map((month) => `trends/${run.key}/${nameOf(month)}`);
  return Promise.all(names.map(loadData));
}

function describe({ places }) {
  const runs = [...places.values()].map((place) => place.run);
  const range = [runs[0], runs.at(-1)].map((run) => runLabel(run).split(" · ")[0]);
  return `${formatCount(places.size, "official run")}, from ${range[0]} to ${range[1]}.`;
}

async function scenarioDetail(history, params) {
  const { run, counted, renames, places, by } = history;
  const { scenario } = params;
  const scenarios = [...new Set(counted.flatMap((each) => each.scenarios))];
  const absent = absentPage(run, params, "scenario", scenarios);
  if (absent) {
    return absent;
  }
  const ownRuns = counted.filter((each) => each.scenarios.includes(scenario));
  const lastSummary = await loadRunData(ownRuns.at(-1).run_id, "summary");
  const { key } = findWhere(lastSummary.scenarios, { scenario });
  const files = await loadMonths(run, ownRuns, (month) => `${key}-${month}`);
  const rows = files.flatMap((file) => file.points);
  const categories = categoriesIn(rows);
  const category = requestedOrFirst(params.category, [rows[0].category, ...categories]);
  let points = placed(where(rows, { category }), places, renames);
  let spans = spansOn(history.spans, scenario);
  const models = distinct(points, "model");
  if (models.includes(params.model)) {
    points = where(points, { model: params.model });
    spans = spans.filter(({ first }) => first.model === params.model);
  }
  const hasScores = points.some((point) => point.value != null);
  return [
    spreadRow(
      element("h1", {}, `Trend of ${scenario}`),
      link(pageAddress("trends", { by: params.by }), "All scenarios"),
    ),
    note(
      `${describe(history)} A red span is an incident, and a line breaks where the protocol ` +
        "changed. Each point leads to its run.",
    ),
    controls(
      dropdown("Scenario", "scenario", scenarios, scenario),
      dropdown("Category", "category", categories, category),
      modelDropdown("Model", models, params.model),
      history.axisChoice,
    ),
    hasScores ? trendChart(points, spans, models, places, by === "step") : note("It has no score."),
    incidentSection(spans, places),
  ];
}

function incidentSection(spans, places) {
  const heading = element("h2", {}, "Incidents");
  if (spans.length === 0) {
    return [heading, note("There were none.")];
  }
  const runLink = ({ run_id }) =>
    link(pageAddress("home", { run: run_id }), unbroken(runLabel(places.get(run_id).run)));
  const rows = spans
    .slice(0, INCIDENTS_LISTED)
    .map(({ first, last }) => [
      `${first.model} on ${first.scenario === "all" ? "all scenarios" : first.scenario}`,
      badge(last.state, STATE_TONES[last.state]),
      runLink(first),
      last.state !== "open" && runLink(last),
    ]);
  return [
    heading,
    table("Incidents", ["Incident", "State", "Opened", "Closed"], rows),
    spans.length > INCIDENTS_LISTED && note(`These are the latest of ${spans.length}.`),
  ];
}
