// What people's ratings say about the automatic scores.

import { element, small, table, withCodeSpans } from "./dom.js";
import { formatCount, formatNumber } from "./format.js";
import { valueWithInterval } from "./scores.js";

const HEADINGS = ["Scenario", "Rated", "Raters agree", "Judge agrees", "Automatic", "Corrected"];

export function reviewSection(reviews) {
  if (reviews.length === 0) {
    return null;
  }
  return [
    element("h2", {}, "Human review"),
    table("Human review", HEADINGS, reviews.map(reviewRow)),
  ];
}

function reviewRow(review) {
  return [
    [review.scenario, small(review.model)],
    `${review.n_items} by ${formatCount(review.n_raters, "rater")}`,
    agreementCell(review.rater_agreement, "alpha", review.rater_alpha),
    agreementCell(review.judge_agreement, "kappa", review.judge_kappa),
    review.automatic != null && formatNumber(review.automatic),
    valueWithInterval(review) ?? withCodeSpans(review.null_reason ?? ""),
  ];
}

// The share of ratings that agree, and a coefficient that allows for chance.
function agreementCell(share, coefficientName, coefficient) {
  if (share == null) {
    return null;
  }
  const content = [formatNumber(share), " "];
  if (coefficient != null) {
    content.push(small(`${coefficientName} ${formatNumber(coefficient)}`));
  }
  return content;
}
