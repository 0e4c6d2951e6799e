// The top of every page: the choice of suite and run, and the menu.

import { pageAddress } from "./address.js";
import { dropdown } from "./controls.js";
import { element } from "./dom.js";
import { distinct, where } from "./rows.js";
import { latestRun, runLabel, runResult } from "./runs.js";

export function header(menu, currentPage, runs, run) {
  const href = pageAddress("home", { run: latestRun(runs).run_id });
  const brand = element("a", { class: "brand", href }, "nightbench");
  const links = menu.map((page) => menuLink(page, currentPage));
  return [
    element("div", { class: "top" }, brand, suiteDropdown(runs, run), runDropdown(runs, run)),
    element("nav", { "aria-label": "Pages" }, links),
  ];
}

function menuLink(page, currentPage) {
  const attributes = { href: pageAddress(page.name) };
  if (page === currentPage) {
    attributes["aria-current"] = "page";
  }
  return element("a", attributes, page.title);
}

function suiteDropdown(runs, run) {
  const suites = distinct(runs, "suite");
  if (suites.length < 2) {
    return null;
  }
  function latestRunAddress({ suite }) {
    return pageAddress("home", { run: latestRun(where(runs, { suite })).run_id });
  }
  return dropdown("Suite", "suite", suites, run.suite, latestRunAddress);
}

function runDropdown(runs, run) {
  const newestFirst = where(runs, { suite: run.suite }).reverse();
  const options = newestFirst.map((each) => ({
    value: each.run_id,
    text: `${runLabel(each)} · ${runResult(each).text}`,
  }));
  return dropdown("Run", "run", options, run.run_id);
}
