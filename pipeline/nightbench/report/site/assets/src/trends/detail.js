// One headline over the runs, with its incidents as spans. Each point leads to its run.

import { pageAddress } from "../address.js";
import {
  chart,
  colourByModel,
  intervalScale,
  numericAxis,
  themeColour,
  tooltipFields,
} from "../charts.js";
import { distinct } from "../rows.js";
import { runLabel } from "../runs.js";
import { scoreInterval } from "../scores.js";
import { formatAmount, metricWithUnit } from "../units.js";
import { MILLISECONDS_IN_A_DAY } from "./timeline.js";

const MOST_MODELS_WITH_INTERVALS = 3;
const MOST_RUNS_WITH_DOTS = 40;
// Past this, each point would be smaller than the pointer, and slow to draw.
const MOST_POINTS_OF_THEIR_OWN = 1500;

export function trendChart(points, spans, models, places, byStep) {
  const title = distinct(points, "metric")
    .map((metric) => metricWithUnit({ metric }))
    .join(", ");
  const hasFewModels = distinct(points, "model").length <= MOST_MODELS_WITH_INTERVALS;
  const shown = hasFewModels ? points : points.map(({ value }) => ({ value }));
  const x = acrossAxis(byStep);
  const y = numericAxis("value", title, intervalScale(shown));
  const series = { x, color: colourByModel(models), detail: { field: "protocol" } };
  const layers = [spanLayer(spans, x)];
  if (hasFewModels) {
    layers.push({
      mark: { type: "area", opacity: 0.12, aria: false },
      encoding: { ...series, y: { ...y, field: "ci_low" }, y2: { field: "ci_high" } },
    });
  }
  layers.push({
    mark: { type: "line", strokeWidth: hasFewModels ? 2 : 1, aria: false },
    encoding: { ...series, y },
  });
  if (points.length > MOST_POINTS_OF_THEIR_OWN) {
    layers.push(runLayer(places, x));
  } else {
    layers.push(pointLayer(points, places, { x, y, color: series.color }));
  }
  return chart(`${title} over the runs`, points, { layer: layers });
}

function acrossAxis(byStep) {
  if (byStep) {
    const axis = { grid: false, tickMinStep: 1 };
    return { ...numericAxis("x", "Step", { zero: false, nice: false, padding: 12 }), axis };
  }
  return {
    field: "x",
    type: "temporal",
    title: null,
    scale: { type: "utc", padding: 12 },
    axis: { format: "%e %b", grid: false, tickMinStep: MILLISECONDS_IN_A_DAY },
  };
}

function spanLayer(spans, x) {
  const values = spans.map(({ first, last }) => ({
    x: first.x,
    end: last.x,
    incident: `${first.model}, from ${first.run_id} to ${last.run_id}: ${last.state}`,
    address: pageAddress("home", { run: first.run_id }),
  }));
  return {
    data: { values },
    mark: {
      type: "rect",
      color: themeColour("bad"),
      opacity: 0.12,
      xOffset: -5,
      x2Offset: 5,
      cursor: "pointer",
    },
    encoding: { x, x2: { field: "end" }, tooltip: tooltipFields("incident") },
  };
}

function pointLayer(points, places, encoding) {
  const values = points.map((point) => ({
    ...point,
    ...describeRun(places.get(point.run_id).run),
    score: formatAmount(point.value, point.metric),
    interval: scoreInterval(point),
  }));
  const opacity = places.size <= MOST_RUNS_WITH_DOTS ? 1 : 0;
  return {
    data: { values },
    mark: { type: "point", filled: true, size: 60, opacity, cursor: "pointer" },
    encoding: { ...encoding, tooltip: tooltipFields("model", "run", "score", "interval") },
  };
}

function runLayer(places, x) {
  const values = [...places.values()].map((place) => ({ x: place.x, ...describeRun(place.run) }));
  return {
    data: { values },
    mark: { type: "rule", strokeWidth: 4, opacity: 0, cursor: "pointer" },
    encoding: { x, tooltip: tooltipFields("run") },
  };
}

function describeRun(run) {
  return { run: runLabel(run), address: pageAddress("home", { run: run.run_id }) };
}
