// Controls that change the address, and so the page.

import { currentAddressWith } from "./address.js";
import { element } from "./dom.js";

export function controls(...children) {
  return element("div", { class: "controls" }, children);
}

// An option is a string, or a `{ value, text }`. Choosing one leads to the address that
// `addressFor({ [param]: value })` returns.
export function dropdown(label, param, options, chosen, addressFor = currentAddressWith) {
  const optionElements = options.map((option) => optionElement(option, chosen));
  const select = element("select", { id: param }, optionElements);
  select.addEventListener("change", () => {
    location.hash = addressFor({ [param]: select.value });
  });
  return element("label", {}, label, select);
}

// It takes effect when the reader presses Enter, or leaves it.
export function textField(label, param, value, attributes) {
  const input = element("input", { id: param, value, ...attributes });
  input.addEventListener("change", () => {
    location.hash = currentAddressWith({ [param]: input.value || null });
  });
  return element("label", {}, label, input);
}

export function modelDropdown(label, models, chosen) {
  return dropdown(label, "model", [{ value: "", text: "All" }, ...models], chosen);
}

function optionElement(option, chosen) {
  const { value, text } = typeof option === "string" ? { value: option, text: option } : option;
  return element("option", { value, selected: value === chosen }, text);
}
