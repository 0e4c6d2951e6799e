// Where in a reply its answer was read.

import { element } from "../dom.js";

const LONGEST_PATTERN = 200;
const CUE = /answer|\\boxed/gi;

// Nothing is marked if the answer is all of the reply, or is spelled another way in it.
export function withAnswerMarked(reply, answer) {
  const span = answer && answer !== reply.trim() && spanOf(reply, answer);
  if (!span) {
    return reply;
  }
  const [start, end] = span;
  return [reply.slice(0, start), element("mark", {}, reply.slice(start, end)), reply.slice(end)];
}

// The first place after the last cue that has one, or else the last place.
function spanOf(reply, answer) {
  if (answer.length > LONGEST_PATTERN) {
    const start = reply.lastIndexOf(answer);
    return start >= 0 && [start, start + answer.length];
  }
  const places = [...reply.matchAll(patternOf(answer))];
  const last = places.at(-1);
  if (!last) {
    return null;
  }
  const cue = [...reply.slice(0, last.index).matchAll(CUE)].at(-1);
  const place = cue ? places.find((each) => each.index > cue.index) : last;
  return [place.index, place.index + place[0].length];
}

function patternOf(answer) {
  let body = answer.replace(/[\\^$.*+?()[\]{}|/]/g, "\\$&");
  if (/^\d+$/.test(answer)) {
    body = `0*${[...answer].join("(?:[,. \\u00a0\\u202f]|\\{,\\})?")}`;
  }
  // The letter A is not the word a.
  const flags = answer.length > 1 ? "giu" : "gu";
  return new RegExp(`(?<![A-Za-z\\d])${body}(?![A-Za-z\\d])`, flags);
}
