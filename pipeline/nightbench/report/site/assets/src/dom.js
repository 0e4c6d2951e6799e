// Building elements. Strings only ever become text nodes, so no name or output can be markup.

// An attribute that is null or false is left out. For the children, see `setChildren`.
export function element(tagName, attributes, ...children) {
  const created = document.createElement(tagName);
  for (const [name, value] of Object.entries(attributes)) {
    if (value != null && value !== false) {
      created.setAttribute(name, value);
    }
  }
  setChildren(created, children);
  return created;
}

// Lists are flattened, and null, undefined, false and "" are left out, so an optional child can be
// written as `condition && child`.
export function setChildren(parent, ...children) {
  const present = children.flat(Infinity).filter((child) => child || child === 0);
  parent.replaceChildren(...present);
}

export function link(href, ...children) {
  return element("a", { href }, children);
}

export function paragraph(...children) {
  return element("p", {}, children);
}

// For our own messages, in which backticks stand around code.
export function note(...children) {
  const parts = children.map((each) => (typeof each === "string" ? withCodeSpans(each) : each));
  return element("p", { class: "soft" }, parts);
}

export function bold(...children) {
  return element("b", {}, children);
}

export function small(...children) {
  return element("small", {}, children);
}

export function unbroken(...children) {
  return element("span", { class: "unbroken" }, children);
}

// A tone is "good", "warn", "bad" or "".
export function badge(text, tone = "") {
  return element("span", { class: `tag ${tone}` }, text);
}

// One line, with its children pushed apart.
export function spreadRow(...children) {
  return element("div", { class: "spread" }, children);
}

export function folded(label, ...children) {
  return element("details", {}, element("summary", {}, label), children);
}

// Shows what stands between backticks as code.
export function withCodeSpans(text) {
  return text.split("`").map((part, index) => {
    const isCode = index % 2 === 1;
    return isCode ? element("code", {}, part) : part;
  });
}

// A message of several lines, such as an error.
export function message(text) {
  return element("p", { class: "message" }, withCodeSpans(text ?? ""));
}

// For an attribute, which can hold no element.
export function withoutBackticks(text) {
  return text?.replaceAll("`", "");
}

// A phone shows no scroll bar.
export function hintAtScrolling(parent) {
  for (const region of parent.querySelectorAll(".scroll")) {
    if (region.scrollWidth > region.clientWidth + 1) {
      region.before(element("small", { class: "hint" }, "Scroll sideways for more →"));
    }
  }
}

// A row is a list of cells, of which the first is its heading.
export function table(label, headings, rows) {
  const headingCells = headings.map((heading) => element("th", { scope: "col" }, heading));
  const head = element("thead", {}, element("tr", {}, headingCells));
  const body = element("tbody", {}, rows.map(tableRow));
  return element(
    "div",
    { class: "scroll", tabindex: 0, role: "region", "aria-label": label },
    element("table", {}, head, body),
  );
}

function tableRow([heading, ...cells]) {
  return element(
    "tr",
    {},
    element("th", { scope: "row" }, heading),
    cells.map((cell) => element("td", {}, cell)),
  );
}
