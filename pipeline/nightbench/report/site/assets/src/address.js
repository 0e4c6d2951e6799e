// The address holds all state, so that every view can be linked to and the back button works.

import { shareAddress } from "./host.js";

export function currentParams() {
  return Object.fromEntries(new URLSearchParams(location.hash.slice(1)));
}

// Another page of the run on show, unless `params` names another run.
export function pageAddress(page, params = {}) {
  return addressOf({ page, run: currentParams().run, ...params });
}

// The page on show, from its first item. A change to null removes a parameter.
export function currentAddressWith(changes) {
  return addressOf({ ...currentParams(), start: null, ...changes });
}

// Without drawing the page again, and without a step for the back button.
export function amendAddress(changes) {
  history.replaceState(null, "", addressOf({ ...currentParams(), ...changes }));
  shareAddress();
}

// An address may ask for something that this run does not have.
export function requestedOrFirst(requested, options) {
  return options.includes(requested) ? requested : options[0];
}

function addressOf(params) {
  const given = Object.entries(params).filter(([, value]) => value != null);
  return `#${new URLSearchParams(given)}`;
}
