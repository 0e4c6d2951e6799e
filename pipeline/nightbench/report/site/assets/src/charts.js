// Vega-Lite charts in the page's colours. The library loads only when a page has a chart.

import { element } from "./dom.js";
import { loadScript } from "./loading.js";

// static_files.py writes the library under this name.
const VEGA_FILE = "vega-lite-6-4.js";
const MOST_ROWS_AS_SVG = 1500;
const MARGIN = 0.08;
const NARROW_SCREEN_PIXELS = 640;

export const PALETTE = [
  "#3f7fdb",
  "#e08a1e",
  "#2a9d8f",
  "#9b6bd6",
  "#8a9a2b",
  "#d46fa8",
  "#4db6d6",
  "#a1795b",
  "#7d8896",
  "#c9b227",
];

const specsByContainer = new WeakMap();
let drawnViews = [];

// A chart takes its width from the page, so it stays empty until `drawCharts` is called.
export function chart(description, rows, spec) {
  const container = element("div", { class: "chart", "aria-busy": true });
  specsByContainer.set(container, {
    description,
    data: { values: rows },
    width: "container",
    height: 320,
    config: themeConfig(),
    ...spec,
  });
  return element("div", { class: "card" }, container);
}

// Frees the last page's charts, and draws those of the page on show.
export async function drawCharts() {
  for (const view of drawnViews) {
    view.finalize();
  }
  drawnViews = [];
  const containers = [...document.querySelectorAll(".chart")];
  await Promise.all(containers.map(drawChart));
}

export function themeColour(name) {
  return getComputedStyle(document.body).getPropertyValue(`--${name}`);
}

export function numericAxis(field, title, scale = {}) {
  return { field, title, type: "quantitative", scale };
}

// Around the values, with a margin that stops at 0 and 1 if they lie between the two.
export function fittedScale(values) {
  const known = values.filter((value) => value != null);
  const low = known.reduce((least, value) => Math.min(least, value), Infinity);
  const high = known.reduce((most, value) => Math.max(most, value), -Infinity);
  const margin = (high - low || Math.abs(high) || 1) * MARGIN;
  const floor = low >= 0 ? 0 : -Infinity;
  const ceiling = high <= 1 ? 1 : Infinity;
  return { domain: [Math.max(low - margin, floor), Math.min(high + margin, ceiling)], nice: false };
}

export function intervalScale(rows) {
  return fittedScale(rows.flatMap((row) => [row.value, row.ci_low, row.ci_high]));
}

export function logAxis(field, title, format) {
  const scale = { type: "log", nice: false, padding: 40 };
  return { ...numericAxis(field, title, scale), axis: { format } };
}

export function tooltipFields(...fields) {
  return fields.map((field) => ({ field }));
}

export function colourByModel(models) {
  return {
    field: "model",
    type: "nominal",
    scale: { domain: models, range: PALETTE },
    legend: modelLegend(models),
  };
}

function modelLegend(models) {
  // Once colours repeat a legend is no help; each mark's tooltip names its model.
  if (models.length > PALETTE.length) {
    return null;
  }
  const columns = innerWidth < NARROW_SCREEN_PIXELS ? 2 : 5;
  return { title: null, orient: "top", symbolOpacity: 1, columns };
}

async function drawChart(container) {
  await loadScript(VEGA_FILE);
  // The reader may have left the page while the library loaded.
  if (container.isConnected) {
    const spec = specsByContainer.get(container);
    const renderer = spec.data.values.length > MOST_ROWS_AS_SVG ? "canvas" : "svg";
    const view = await window.vegaEmbed(container, spec, { actions: false, renderer });
    view.view.addEventListener("click", openAddress);
    drawnViews.push(view);
  }
  container.removeAttribute("aria-busy");
}

// A mark whose row has an `address` is a link.
function openAddress(_, mark) {
  if (mark?.datum?.address) {
    location.hash = mark.datum.address;
  }
}

function themeConfig() {
  const textColour = themeColour("soft");
  const lineColour = themeColour("line");
  const textStyle = {
    labelColor: textColour,
    titleColor: textColour,
    labelFontSize: 12,
    titleFontSize: 12,
    titleFontWeight: 500,
  };
  return {
    background: null,
    font: "system-ui, sans-serif",
    view: { stroke: null },
    axis: {
      ...textStyle,
      gridColor: lineColour,
      domainColor: lineColour,
      tickColor: lineColour,
      tickCount: 6,
      titlePadding: 10,
    },
    legend: { ...textStyle, labelLimit: 220 },
  };
}
