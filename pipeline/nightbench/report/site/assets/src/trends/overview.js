// A small plot of each scenario's main scores. These are plain SVG, so that dozens draw at once.

import { pageAddress } from "../address.js";
import { fittedScale, PALETTE } from "../charts.js";
import { badge, element, small, spreadRow } from "../dom.js";
import { formatCount, formatNumber } from "../format.js";
import { spansOn } from "./timeline.js";

const WIDTH = 300;
const HEIGHT = 90;
const NARROWEST_SPAN = 3;

export function overview(points, spans, models, places, by) {
  const xs = [...places.values()].map((place) => place.x).sort((one, other) => one - other);
  const toX = scaler([xs[0], xs.at(-1)], [NARROWEST_SPAN, WIDTH - NARROWEST_SPAN]);
  const known = points.filter((point) => point.value != null);
  const cards = [...Map.groupBy(known, (point) => point.scenario)].map(([scenario, own]) => {
    const ownSpans = spansOn(spans, scenario);
    const openCount = ownSpans.filter(({ last }) => last.state === "open").length;
    const values = own.map((point) => point.value).sort((one, other) => one - other);
    const range = new Set([values[0], values.at(-1)].map(formatNumber));
    const card = element(
      "a",
      { class: "card glance", href: pageAddress("trends", { scenario, by }) },
      spreadRow(
        element("h3", {}, scenario),
        openCount > 0 && badge(`${formatCount(openCount, "incident")} open`, "bad"),
      ),
      plot(own, ownSpans, models, toX),
      small(`Main score: ${[...range].join(" to ")}`),
    );
    return { card, openCount };
  });
  cards.sort((one, other) => other.openCount - one.openCount);
  return [
    legend(models),
    element(
      "div",
      { class: "glances" },
      cards.map(({ card }) => card),
    ),
  ];
}

function legend(models) {
  if (models.length > PALETTE.length) {
    return null;
  }
  const entries = models.map((model, at) =>
    element("small", {}, element("i", { style: `background: ${PALETTE[at]}` }), model),
  );
  return element("div", { class: "legend" }, entries);
}

function plot(points, spans, models, toX) {
  const toY = scaler(fittedScale(points.map((point) => point.value)).domain, [HEIGHT - 3, 3]);
  const shapes = spans.map(({ first, last }) => {
    const width = toX(last.x) - toX(first.x) + 2 * NARROWEST_SPAN;
    return shape("rect", { x: toX(first.x) - NARROWEST_SPAN, width, height: HEIGHT });
  });
  for (const [model, own] of Map.groupBy(points, (point) => point.model)) {
    const corners = own.map((point) => `${toX(point.x).toFixed(1)},${toY(point.value).toFixed(1)}`);
    const stroke = PALETTE[models.indexOf(model) % PALETTE.length];
    // The first corner comes twice, so that one run alone shows as a dot.
    shapes.push(shape("polyline", { points: [corners[0], ...corners].join(" "), stroke }));
  }
  const attributes = { viewBox: `0 0 ${WIDTH} ${HEIGHT}`, "aria-hidden": true };
  return shape("svg", attributes, ...shapes);
}

function scaler([low, high], [from, to]) {
  return (value) => from + (to - from) * (high > low ? (value - low) / (high - low) : 0.5);
}

function shape(tagName, attributes, ...children) {
  const created = document.createElementNS("http://www.w3.org/2000/svg", tagName);
  for (const [name, value] of Object.entries(attributes)) {
    created.setAttribute(name, value);
  }
  created.append(...children);
  return created;
}
