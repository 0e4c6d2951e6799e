// One prompt, and what the model made of it.

import { badge, bold, element, folded, small, withCodeSpans } from "../dom.js";
import { asWords, capitalize, formatCount, formatNumber } from "../format.js";
import { withAnswerMarked } from "./marking.js";

const PROMPT_CHARACTERS_SHOWN = 320;
const TURN_CHARACTERS_SHOWN = 1200;
const LONGEST_ANSWER_IN_A_LABEL = 40;

export function predictionView(
  prediction,
  { name, basePrediction, baseName, isOneOfSeveral, tone },
) {
  const outputs = [];
  if (prediction.gold_answers.length > 0) {
    outputs.push(textBox("Right answer", prediction.gold_answers.join("\n")));
  }
  if (basePrediction) {
    outputs.push(outputBox(baseName, basePrediction, ""));
  }
  outputs.push(outputBox(name ?? "Reply", prediction, tone));
  const remarks = promptRemarks(prediction, isOneOfSeveral);
  return [
    prediction.turns ? turnsView(prediction.turns, remarks) : textView(prediction.prompt, remarks),
    element("div", { class: "outputs" }, outputs),
    prediction.choices.length > 0 && folded("Options", optionsBox(prediction)),
  ];
}

function textBox(label, text, classes = "") {
  return element("div", {}, small(label), element("pre", { class: classes }, text));
}

function promptRemarks({ perturbation, trial, sample, truncated }, isOneOfSeveral) {
  const remarks = [];
  if (isOneOfSeveral) {
    const form = perturbation === "none" ? "unperturbed" : perturbation;
    remarks.push(`${form}, trial ${trial}, sample ${sample}`);
  }
  if (truncated) {
    remarks.push("cut to fit");
  }
  return remarks;
}

function textView(prompt, remarks) {
  return shortenedBox(["Prompt", ...remarks].join(" · "), prompt, PROMPT_CHARACTERS_SHOWN);
}

// The last turn, under a fold that holds those before it.
function turnsView(turns, remarks) {
  const earlier = turns
    .slice(0, -1)
    .map(({ role, text }) => textBox(capitalize(role), text, "turn"));
  const { role, text } = turns.at(-1);
  const label = [capitalize(role), ...remarks].join(" · ");
  return [
    earlier.length > 0 && folded(formatCount(earlier.length, "earlier turn"), earlier),
    shortenedBox(label, text, TURN_CHARACTERS_SHOWN, "turn"),
  ];
}

function shortenedBox(label, text, most, classes = "") {
  if (text.length <= most) {
    return textBox(label, text, classes);
  }
  return [
    textBox(label, `…${text.slice(-most)}`, classes),
    folded("All of it", element("pre", { class: classes }, text)),
  ];
}

function outputBox(name, prediction, tone) {
  const { outcome, reasoning } = prediction;
  const text = element("pre", { class: tone }, outputText(prediction));
  const isMarked = text.querySelector("mark")?.textContent === prediction.extracted;
  return element(
    "div",
    { class: "reply" },
    small(name, " ", outcome && badge(asWords(outcome), outcome === "answered" ? "" : "warn")),
    isAnswerWorthShowing(prediction) && !isMarked && small(" read as ", bold(prediction.extracted)),
    reasoning && folded("Reasoning", element("pre", {}, reasoning)),
    text,
  );
}

// The answer that was read from a written output, if it is short and not the whole output.
function isAnswerWorthShowing({ extracted, output, choice_logprobs }) {
  if (extracted == null || choice_logprobs) {
    return false;
  }
  return extracted.length <= LONGEST_ANSWER_IN_A_LABEL && extracted !== output?.trim();
}

function outputText({ error, output, extracted, choice_logprobs }) {
  if (error) {
    return withCodeSpans(error);
  }
  if (output == null && choice_logprobs) {
    const total = choice_logprobs.reduce((sum, logprob) => sum + logprob);
    return `log-probability ${formatNumber(total)}`;
  }
  // A space keeps an empty box one line high.
  return output ? withAnswerMarked(output, choice_logprobs ? null : extracted) : " ";
}

function optionsBox({ choices, choice_logprobs }) {
  if (!choice_logprobs) {
    return element("pre", {}, choices.join("\n"));
  }
  const lines = choices.map(
    (choice, index) => `${formatNumber(choice_logprobs[index])}  ${choice}`,
  );
  return textBox("After their log-probabilities", lines.join("\n"));
}
