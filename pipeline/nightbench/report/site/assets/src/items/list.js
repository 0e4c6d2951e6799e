// A page of items, with the controls that choose among them.

import { currentAddressWith, requestedOrFirst } from "../address.js";
import { controls, dropdown, textField } from "../controls.js";
import { element, link, note, small, spreadRow } from "../dom.js";
import { asWords } from "../format.js";
import { countBy } from "../rows.js";
import { itemCard } from "./card.js";
import { loadPredictions } from "./texts.js";

const ITEMS_ON_A_PAGE = 20;

// `filters` are `{ name in the address: { label, pairs } }`, with the default first. `view` has
// the `score` and the `itemSet`, and for a baseline its `baseScore` and `baseSet`.
export async function itemList(filters, view, params, ...otherControls) {
  const filterName = requestedOrFirst(params.filter, Object.keys(filters));
  let { pairs } = filters[filterName];
  const outcomes = outcomeDropdown(pairs, params.outcome);
  if (params.outcome) {
    pairs = pairs.filter(({ item }) => item.outcomes?.includes(params.outcome));
  }
  if (params.search) {
    pairs = await searched(pairs, params.search, view);
  }
  const start = Number(params.start) || 0;
  const cards = pairs.slice(start, start + ITEMS_ON_A_PAGE).map((pair) => itemCard(pair, view));
  const search = { type: "search", placeholder: "Prompt, reply or id" };
  return [
    view.itemSet.isPrivate && note("This scenario is private, so its text is withheld."),
    controls(
      filterTabs(filters, filterName),
      outcomes,
      textField("Search", "search", params.search, search),
      otherControls,
    ),
    await Promise.all(cards),
    pager(start, pairs.length),
  ];
}

function filterTabs(filters, chosenName) {
  const tabs = Object.entries(filters).map(([name, { label, pairs }]) => {
    const href = currentAddressWith({ filter: name });
    const attributes = { id: name, href, "aria-current": name === chosenName };
    return element("a", attributes, `${label} ${pairs.length}`);
  });
  return element("div", { class: "tabs" }, tabs);
}

function outcomeDropdown(pairs, chosen) {
  const rows = pairs.flatMap(({ item }) => (item.outcomes ?? []).map((outcome) => ({ outcome })));
  const counts = countBy(rows, "outcome");
  if (chosen && !counts.some(({ value }) => value === chosen)) {
    counts.push({ value: chosen, count: 0 });
  }
  const options = counts.map(({ value, count }) => ({ value, text: `${asWords(value)} ${count}` }));
  const any = { value: "", text: "Any" };
  return options.length > 0 && dropdown("Outcome", "outcome", [any, ...options], chosen);
}

async function searched(pairs, query, { baseSet }) {
  const wanted = query.trim().toLowerCase();
  const hasIt = await Promise.all(
    pairs.map(async ({ item, baseItem }) => {
      const own = await loadPredictions(item);
      const base = baseSet?.isPrivate ? [] : await loadPredictions(baseItem);
      const texts = [item.instance_id, ...own.flatMap(textsOf), ...base.map((x) => x.output)];
      return texts.some((text) => text?.toLowerCase().includes(wanted));
    }),
  );
  return pairs.filter((_, at) => hasIt[at]);
}

function textsOf({ prompt, turns, output, reasoning, error, gold_answers }) {
  return [prompt, output, reasoning, error, ...gold_answers, ...(turns ?? []).map((x) => x.text)];
}

function pager(start, count) {
  if (count === 0) {
    return note("There are no such items.");
  }
  const end = Math.min(start + ITEMS_ON_A_PAGE, count);
  const previousAddress = currentAddressWith({ start: Math.max(0, start - ITEMS_ON_A_PAGE) });
  const nextAddress = currentAddressWith({ start: end });
  return spreadRow(
    element("span", {}, start > 0 && link(previousAddress, "← Previous")),
    small(`${start + 1} to ${end} of ${count}`),
    element("span", {}, end < count && link(nextAddress, "Next →")),
  );
}
