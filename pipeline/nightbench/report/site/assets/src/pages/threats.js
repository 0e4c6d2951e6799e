// What the scores mean for the suite's threat models.

import { pageAddress } from "../address.js";
import { bold, element, link, note, paragraph, small, spreadRow } from "../dom.js";
import { loadRunData } from "../loading.js";
import { groupBy, pick } from "../rows.js";
import { scoreName, valueWithInterval } from "../scores.js";
import { STATUS_TONES, statusBadge } from "../statuses.js";

export async function threatsPage({ run }) {
  const { threats, disclaimer } = await loadRunData(run.run_id, "assurance");
  const heading = element("h1", {}, "Threat models");
  if (threats.length === 0) {
    return [heading, note("The suite states no `threats`.")];
  }
  const cards = groupBy(threats, ["threat", "model"]).map(threatCard);
  return [heading, paragraph(bold(disclaimer[0].text)), cards];
}

// One threat and one model, from the rows of its bounds.
function threatCard(bounds) {
  const { threat, model, description, threat_status } = bounds[0];
  return element(
    "article",
    { class: `card ${STATUS_TONES[threat_status]}` },
    spreadRow(element("h3", {}, `${threat} `, small(model)), statusBadge(threat_status)),
    description && note(description),
    bounds.map(boundLines),
  );
}

function boundLines(bound) {
  return [
    bound.scenario && limitLine(bound),
    bound.reason && note(bound.reason),
    weakSpotLine("Weakest subsets", bound, "subset", bound.weak_subsets),
    weakSpotLine("Items to start with", bound, "item", bound.weak_items),
  ];
}

function limitLine(bound) {
  const name = scoreName({ ...bound, perturbation: "none" });
  const limit = bound.at_least == null ? `at most ${bound.at_most}` : `at least ${bound.at_least}`;
  return paragraph(
    statusBadge(bound.status),
    " ",
    link(itemsAddress(bound), `${bound.scenario}, ${name}`),
    ` must be ${limit}: `,
    valueWithInterval(bound),
  );
}

// Each name links to the bound's items, with the address's `param` set to it.
function weakSpotLine(label, bound, param, names) {
  if (names.length === 0) {
    return null;
  }
  const links = [];
  for (const name of names) {
    if (links.length > 0) {
      links.push(", ");
    }
    links.push(link(itemsAddress(bound, { [param]: name }), name));
  }
  return note(`${label}: `, links);
}

function itemsAddress(bound, extraParams = {}) {
  const score = pick(bound, ["model", "scenario", "metric", "subset"]);
  return pageAddress("items", { ...score, perturbation: "none", ...extraParams });
}
