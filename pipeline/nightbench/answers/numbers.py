"""The number that a piece of text gives as its answer."""

import re
from dataclasses import dataclass
from decimal import Decimal
from fractions import Fraction
from functools import cached_property
from itertools import pairwise

from nightbench.answers import numerals
from nightbench.answers.found import GIVES_UP, HEDGE, MAYBE, Found, is_negated, just_before
from nightbench.answers.markup import bold_spans, without_commands, without_emphasis
from nightbench.answers.numerals import in_digits, without_shorthand
from nightbench.answers.statements import closing_sentence, first_line, sentences

CURRENCY = "[$€£¥₹]"
# A minus counts only where no word or number precedes it, so 10-3 holds no -3.
NUMBER = re.compile(
    rf"(?P<minus>(?<![\w)])-{CURRENCY}?|\b(?:minus|negative) )?"
    r"(?:(?P<whole>\d{1,9}) (?=\d{1,9}/\d))?"
    r"(?<![A-Za-z\d^])"
    r"(?P<digits>(?:\d{1,3}(?:,\d{2,3})*,\d{3}(?!\d)|\d{1,3}(?: \d{3})+(?!\d)|\d{1,400})"
    r"(?:\.\d{1,400})?|(?<!\.)\.\d{1,400})"
    r"(?:/(?P<over>[1-9]\d{0,40})|(?:[eE]| ?[x*] ?10\^\{?)(?P<power>[-+]?\d{1,2})\}?)?"
    r"(?: ?(?P<scale>(?:thousand|million|billion)\b|[万亿億]))?"
)
SCALES = numerals.SCALES | {"万": 10**4, "亿": 10**8, "億": 10**8}
UNIT = r"%?(?: [A-Za-z]+){0,2}?"
ALTERNATIVE = re.compile(rf"{UNIT}[ ,(]*\b(?:or,? {MAYBE}|maybe |perhaps |possibly ){CURRENCY}?")
# The same in the other languages of MGSM, where a unit may follow with no space before it.
FOREIGN_ALTERNATIVE = re.compile(
    r"%?(?: ?[^\W\d]{1,12})?[ ,(\uff0c]*"
    r"(?:\b(?:oder|ou|o|u|или|либо|au|ama)\b|或者?|还是|または|もしくは|か|หรือ|বা|অথবা|లేదా)"
    rf"[ 、]*{CURRENCY}?"
)
DENIED_AFTER = re.compile(r"[^\W\d]{0,3}(?:ではな|じゃな|ではありません)")
DENIED_BEFORE = re.compile(rf"(?:不是|并非|\b(?:nicht|pas|non|не|si|sio)|ไม่ใช่) ?{CURRENCY}?$")
SERIES = re.compile(rf"%?(?: *[,;/\u2013-] *| (?:to|and) |, and | +){CURRENCY}?")
EXPLANATION = re.compile(
    r"(?i)[,;]? (?:because|since|which|not|rather than|instead of|i\.e\.)\b|, as\b"
)
ASIDE = re.compile(r"\((?!(?:or|maybe|perhaps|possibly)\b)[^()]*\)")
# Beside these, a number is only a part of a formula, a ratio or a duration.
PART_BEFORE = re.compile(r"(?:\\sqrt\{?|√\(?|\bsqrt\(|\d:|\d hours?(?: and)? )$")
PART_AFTER = re.compile(
    r" ?(?:\\sqrt|\\pi|[π√])|! ?[*/}]|\^(?!\{?\\circ)|:\d| hours?(?: and)? \d+ min"
)
CIRCUMSTANCE = re.compile(
    rf"\b(?:on|for|from|with|in|per|after|over|across|to (?:make|sell|buy|fill|get|earn|reach)"
    rf"|^(?:On|For|In|After|Over|Across))(?: the| all| her| his| their)? {CURRENCY}?$"
)
CIRCUMSTANCE_AFTER = re.compile(
    r"[^\W\d]{1,3}?(?:あたり|当たり|につき|で(?!す)|後|后|内|一?共|总共)"
)
STEP = re.compile(r"(?:Step )?\d{1,2}[.):] +(?=\**[A-Z][a-z])")


@dataclass(frozen=True)
class Numbers:
    question: str = ""

    def stated(self, text: str, boxed: bool = False) -> Found:
        if boxed and re.search(r"\d!", text):  # Outside a box, it may be an exclamation.
            return HEDGE
        if STEP.match(text) and STEP.match(text.partition("\n")[2]):
            return None  # The working follows the cue, and the answer is at its end.
        line = first_line(text)
        for piece in sentences(line)[:2]:
            if found := self._in_sentence(piece):
                return found
        return self._in_sentence(in_digits(sentences(line)[0]))

    def unstated(self, reply: str, whole: bool) -> Found:
        opening = _simplified(reply.partition("\n")[0]).strip(" .$")
        if NUMBER.fullmatch(opening) and not re.match(r"\d+\.\s*\n", reply):
            lines = reply.split("\n")
            listed = len(lines) > 1 and NUMBER.fullmatch(_simplified(lines[1]).strip(" .$"))
            return HEDGE if listed else self._in_sentence(opening)
        if not whole:
            return None
        closing = closing_sentence(reply)
        if found := self._in_sentence(closing, closing=True):
            return found
        if amounts := [span for span in bold_spans(reply) if _is_amount(span)]:
            return self._in_sentence(amounts[-1])
        if closing == reply:
            return self._in_sentence(in_digits(closing), closing=True)
        return None

    def _in_sentence(self, sentence: str, closing: bool = False) -> Found:
        text = _simplified(sentence)
        if GIVES_UP.match(text):
            return HEDGE
        text = _without_explanation(text, closing)
        found = [each for each in NUMBER.finditer(text) if not _is_denied(each, text)]
        if not found:
            return None
        chosen = self._chosen(found, text, sentence, closing)
        if _has_rival(chosen, found, text) or _is_only_a_part(chosen, text):
            return HEDGE
        is_fraction = chosen["over"] and not (chosen["whole"] or chosen["scale"])
        return str(_value(chosen)) if is_fraction else _spelled(_value(chosen))

    def _chosen(
        self, found: list[re.Match[str]], text: str, sentence: str, closing: bool
    ) -> re.Match[str]:
        """The emphasised one, a sum's result, the one that leads, or else the one that is new."""
        bold = [_simplified(span) for span in bold_spans(sentence)]
        marked = [each for span in bold for each in NUMBER.finditer(span)]
        if len(marked) == 1:
            for each in reversed(found):
                if _value(each) == _value(marked[0]):
                    return each
        leads = not re.search(r"\w", text[: found[0].start()])
        calculates = re.match(r"\s*(?:[a-z]+ )?[-+*/=x]", text[found[0].end() :])
        if leads and not (calculates or closing or _is_circumstance(found[0], text)):
            return found[0]
        for sign in ("=", r"\b(?:is|are|equals|of|be)"):
            results = [x for x in found if re.search(rf"{sign} *\$?$", text[: x.start()][-20:])]
            if results and (sign == "=" or _value(results[-1]) not in self._given):
                return results[-1]
        new = [each for each in found if _value(each) not in self._given] or found
        central = [each for each in new if not _is_circumstance(each, text)]
        return (central or new)[-1]

    @cached_property
    def _given(self) -> set[Fraction]:
        text = in_digits(_simplified(self.question))
        return set(map(_value, NUMBER.finditer(text)))


def value_of(text: str) -> Fraction | None:
    """Of a text that is one number and nothing else."""
    found = NUMBER.fullmatch(re.sub(rf"^{CURRENCY}|%$", "", _simplified(text).strip()))
    return _value(found) if found else None


def _without_explanation(text: str, closing: bool) -> str:
    """Each part goes only if a number is left without it."""
    shorter = [ASIDE.sub("", text), EXPLANATION.split(ASIDE.sub("", text))[0]]
    if closing and (found := re.search(r", but (?:\w+ ){0,2}(?:really|actually|in fact)\b", text)):
        shorter.append(text[found.end() :])
    return next((each for each in reversed(shorter) if NUMBER.search(each)), text)


def _has_rival(chosen: re.Match[str], found: list[re.Match[str]], text: str) -> bool:
    if re.search(r"\botherwise\b", text) and len(set(map(_value, found))) > 1:
        return True
    for first, second in pairwise(found):
        if chosen not in (first, second) or _value(first) == _value(second):
            continue
        between = text[first.end() : second.start()]
        if SERIES.fullmatch(between) and not re.search(r"[=+*]", text):
            return True
        if ALTERNATIVE.fullmatch(between) and not _converts(between, text[second.end() :]):
            return True
        if FOREIGN_ALTERNATIVE.fullmatch(between):
            return True
    return False


def _is_denied(number: re.Match[str], text: str) -> bool:
    before = just_before(text, number.start())
    foreign = DENIED_BEFORE.search(before) or DENIED_AFTER.match(text, number.end())
    return bool(foreign) or is_negated(text, number.start())


def _is_circumstance(number: re.Match[str], text: str) -> bool:
    """As the 3 of "after 3 days", or of "3天共"."""
    before = just_before(text, number.start())
    return bool(CIRCUMSTANCE.search(before) or CIRCUMSTANCE_AFTER.match(text, number.end()))


def _converts(after_first: str, after_second: str) -> bool:
    """As in "150 minutes (or 2.5 hours)"."""
    one, other = (re.match(r" ([a-z]{3,}?)s?\b", each) for each in (after_first, after_second))
    return bool(one and other and one[1] != other[1] and "(or" in after_first)


def _is_only_a_part(number: re.Match[str], text: str) -> bool:
    before = text[: number.start()][-20:]
    return bool(PART_BEFORE.search(before) or PART_AFTER.match(text, number.end()))


def _is_amount(text: str) -> bool:
    return bool(re.fullmatch(rf"{CURRENCY}?-?[\d.,]*\d{UNIT}\.?", _simplified(text)))


def _simplified(text: str) -> str:
    text = re.sub(r"(?<=\d)(?:\{,\}|,\\! ?|\\,|[\u2009\u202f])(?=\d{3})", ",", text)
    text = re.sub(r"(?<=\d)\s*(?=\\[dt]?frac)", " ", text)
    text = re.sub(r"\\[dt]?frac\s*\{(-?\d+)\}\{(\d+)\}", r"\1/\2", text)
    text = re.sub(r"\\times|\\cdot|\u00d7", "*", re.sub(r"\\approx|≈", "=", text))
    text = re.sub(r"\\[()\[\]]|`|\\boxed", "", without_emphasis(without_commands(text)))
    text = re.sub(r"\u2212|(?<![\w)%] )(?<![\w)%])\u2013(?=\$?\d)", "-", text)
    text = STEP.sub("", text, count=1) if STEP.match(text) else text
    return " ".join(without_shorthand(text).replace(":00", "").split())


def _value(found: re.Match[str]) -> Fraction:
    size = Fraction(re.sub("[, ]", "", found["digits"])) / int(found["over"] or 1)
    size = size * Fraction(10) ** int(found["power"] or 0) + int(found["whole"] or 0)
    return size * SCALES.get(found["scale"], 1) * (-1 if found["minus"] else 1)


def _spelled(value: Fraction) -> str:
    """One way for each value: as a decimal if that ends, else as a fraction."""
    if value.denominator == 1:
        return str(value)
    decimal = Decimal(value.numerator) / value.denominator
    return f"{decimal:f}" if Fraction(decimal) == value else str(value)
