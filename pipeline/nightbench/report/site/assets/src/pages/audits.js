// Whether the scores can be believed.

import { pageAddress, requestedOrFirst } from "../address.js";
import { controls, dropdown } from "../controls.js";
import { element, link, note, small, table, unbroken, withCodeSpans } from "../dom.js";
import { formatNumber } from "../format.js";
import { itemPath } from "../items/pairs.js";
import { loadRunData } from "../loading.js";
import { reviewSection } from "../reviews.js";
import { where } from "../rows.js";
import { valueWithInterval } from "../scores.js";
import { statusBadge } from "../statuses.js";

const VIEWS = [
  { value: "flagged", text: "Flags" },
  { value: "every", text: "Every measure" },
];

export async function auditsPage({ run, params }) {
  const { audits, audit_items, reviews } = await loadRunData(run.run_id, "assurance");
  return [
    element("h1", {}, "Audits"),
    measureSection(audits, params.show),
    suspectItemSection(audit_items),
    reviewSection(reviews),
  ];
}

function measureSection(audits, requestedView) {
  if (audits.length === 0) {
    return note("The suite switches on no `audits`.");
  }
  const flagged = where(audits, { status: "flagged" });
  const defaultView = flagged.length > 0 ? "flagged" : "every";
  const view = requestedOrFirst(requestedView, [defaultView, "flagged", "every"]);
  const measures = view === "flagged" ? flagged : audits;
  const headings = ["Scenario", "Measure", "Status", "Value", "Against", "p", "Meaning"];
  return [
    controls(dropdown("Show", "show", VIEWS, view)),
    table("Audits", headings, measures.map(measureRow)),
  ];
}

function measureRow(row) {
  return [
    [link(pageAddress("scenario", { scenario: row.scenario }), row.scenario), small(row.model)],
    [row.measure, " ", small(row.audit)],
    statusBadge(row.status),
    valueWithInterval(row),
    row.reference != null && formatNumber(row.reference),
    unbroken(row.p_value?.toPrecision(2)),
    row.detail && withCodeSpans(row.detail),
  ];
}

function suspectItemSection(auditItems) {
  if (auditItems.length === 0) {
    return null;
  }
  const headings = ["Scenario", "Audit", "Item", "File, or the models' answer"];
  const rows = auditItems.map((row) => {
    const item = itemPath(row);
    const address = pageAddress("items", { scenario: row.scenario, item });
    return [row.scenario, row.audit, link(address, item), row.detail];
  });
  return [
    element("h2", {}, "Items to look at"),
    note("The first few of each kind; the `audit_items` table has them all."),
    table("Items to look at", headings, rows),
  ];
}
