"""Which of the lettered options a piece of text chooses."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

from nightbench.answers.found import HEDGE, MAYBE, Found, is_negated, only
from nightbench.answers.markup import bold_spans, plain
from nightbench.answers.statements import LONGEST_STATEMENT, closing_sentence, sentences
from nightbench.items import LETTERS, letter_of

WORD = r"(?i:options?|choices?|letter|answer|la|(?:l?a )?(?:letra|lettre|opción|opção)) "
OPENING = re.compile(
    rf"[\s(\[<]*(?:{WORD})?[(\[]?([A-Z]{{1,2}})(?![A-Za-zÀ-ž\d_'\u2019+#]|[-.]\w)[)\]>.:]*"
)
LOWER_CASE = re.compile(rf"(?:{WORD})?(?:\(([a-z])\)|([a-z])(?:\)|\.? *$))")
# A and I are also words, so they count only where no sentence runs on from them.
RUNS_ON = re.compile(r" +(?!(?:because|since|as|is|which|and|or|but|seems)\b|[A-Z]\b)[\w$]")
ANOTHER = re.compile(
    rf"(?:[\s,;/&|()\[\]]|\b(?:or|and)\b)+{MAYBE}(?:{WORD})?\(?([A-Z]{{1,2}})(?![\w'\u2019]|-\w)"
    r"(?!\)? (?!or\b|and\b)[a-z])"
)
ALTERNATIVE = re.compile(
    rf"\b(?:or|(?:but|though|although) it (?:could|might|may)(?: also)? be),? {MAYBE}"
    rf"(?:{WORD})?\(?([A-Z]{{1,2}})(?![\w'\u2019])"
)
MENTION = re.compile(rf"{WORD}\(?([A-Z])\b|(?<!\w)\(([A-Z])\)|(?<!\S)([A-Z])\)")
REJECTED = re.compile(r"(?i)\b(?:incorrect|wrong|ruled out|eliminated?|is not|isn't|cannot)\b")
DISMISSED = re.compile(r"\W*(?:is|would be|seems) (?:wrong|incorrect|not (?:right|correct))\W+so\b")
FULL_WIDTH = {0xFF21 + at: letter for at, letter in enumerate(LETTERS)}
LISTED = re.compile(r"(?m)^[ \t]*\(?([A-Z])[.):][ \t]+(.*)$")
LINE_OF_A_LIST = re.compile(r"[\s*•-]*\(?([A-Z]{1,2})(?:[.):]|\**$)")
# Ways to state a choice that hold no word such as "answer".
CUE = re.compile(
    r"(?i:\b(?:I(?:'d|'ll| would| will)? (?:choose|pick|select|say|go with)|my (?:choice|pick) is"
    r"|I lean towards?"
    r"|(?:corresponds? to|matches)(?= \W{0,3}(?:option|choice)))):?"
    r"|^[*# ]{0,6}(?i:choice|letter|selection|option)\**:|^A:(?= *(?:\([A-Z]\)|[A-Z]\.?$))"
    rf"|(?<![\w(*])(?=[*(]{{0,3}}(?:{WORD})?[*(]{{0,3}}[A-Z][*)]{{0,3}} (?:is|seems) "
    r"(?:to be )?(?:the )?(?:only )?(?:correct|right|best|answer)\b)",
    re.MULTILINE,
)


@dataclass(frozen=True)
class Options:
    texts: Sequence[str]  # Empty where they are not known; any letter may then be one.

    @classmethod
    def listed_in(cls, question: str) -> "Options":
        """The last list in a question that has its options written into it."""
        texts: list[str] = []
        for letter, text in LISTED.findall(question):
            if letter == "A":
                texts = []
            if letter == letter_of(len(texts)):
                texts.append(text)
        return cls(texts if len(texts) > 1 else ())

    @cached_property
    def letters(self) -> list[str]:
        return [letter_of(at) for at in range(len(self.texts))] or [*LETTERS]

    def stated(self, text: str) -> Found:
        """In the paragraph that follows a cue."""
        first, *others = text.strip().split("\n")
        line = _cleaned(first)
        found: Found = None if line in self.letters else self._with_text(line)
        if not found:
            found = self._opening(line) or self._mentioned(sentences(line)[0])
        following = LINE_OF_A_LIST.match(others[0]) if others else None
        if found and following and following[1] in self.letters and following[1] != found:
            return HEDGE
        return found

    def unstated(self, reply: str, whole: bool) -> Found:
        """In a reply that has no cue: a letter that opens it, or its closing sentence."""
        lines = [line for line in reply.split("\n") if line.strip()]
        last = _cleaned(lines[-1]).strip("()")
        if len(lines) > 1 and last in self.letters and not LINE_OF_A_LIST.match(lines[-2]):
            return last
        if LINE_OF_A_LIST.match(_cleaned(lines[0])) or self._with_text(_cleaned(lines[0])):
            return self.stated("\n".join(lines[:2]))
        if len(lines) == 1 and (found := self._opening(_cleaned(reply), alone=True)):
            return found
        if not whole:
            return None
        cited = self._cited(reply)
        if len(cited) < 2 or not LINE_OF_A_LIST.match(lines[-1]):
            for sentence in (closing_sentence(reply), sentences(lines[0])[0]):
                if found := self._emphasised(sentence) or self._mentioned(_cleaned(sentence)):
                    return found
        return only(cited)

    def _emphasised(self, sentence: str) -> Found:
        spans = map(_cleaned, bold_spans(sentence))
        found = [self._opening(each, alone=True) or self._with_text(each) for each in spans]
        if HEDGE in found or REJECTED.search(sentence):
            return None
        return only([each for each in found if isinstance(each, str)])

    def _cited(self, reply: str) -> list[str]:
        """The options that it gives with both their letter and their first words."""
        text = _cleaned(reply[-LONGEST_STATEMENT:])
        cited = []
        for letter, option in zip(self.letters, self.texts, strict=False):
            start = re.escape(_cleaned(option)[:20])
            found = re.search(rf"(?<!\w){letter}[.):] (?i:{start})", text)
            if found and not is_negated(text, found.start()):
                cited.append(letter)
        return cited

    def _opening(self, line: str, alone: bool = False) -> Found:
        """With `alone`, only if no sentence is built on the letter, as in "B is wrong"."""
        line = re.sub(r"(?i)^(?:either|both|one of|probably|maybe) ", "", line)
        if lower := LOWER_CASE.match(line):
            line = f"({(lower[1] or lower[2]).upper()}){line[lower.end() :]}"
        found = OPENING.match(line)
        if not found or found[1] not in self.letters:
            return None
        letter = found[1]
        rest = self._after_its_text(letter, line[found.end() :])
        bare = found[0].strip() == letter and rest == line[found.end() :]
        if DISMISSED.match(rest):
            return None
        if bare and (alone or letter in "AI") and RUNS_ON.match(rest):
            return None
        sentence = sentences(rest)[0]
        others = [ANOTHER.match(rest), *ALTERNATIVE.finditer(sentence)]
        if any(other and other[1] in self.letters and other[1] != letter for other in others):
            return HEDGE
        return letter

    def _after_its_text(self, letter: str, rest: str) -> str:
        if not self.texts:
            return rest
        text = _cleaned(self.texts[self.letters.index(letter)])
        found = re.match(rf"[\s:\u2013\u2014(-]*{re.escape(text)}(?!\w)\)?\.?", rest, re.IGNORECASE)
        return rest[found.end() :] if found and text else rest

    def _with_text(self, line: str) -> str | None:
        for same in (str, str.casefold):
            for letter, text in zip(self.letters, self.texts, strict=False):
                if line and same(_cleaned(text)) == same(line):
                    return letter
        return None

    def _mentioned(self, sentence: str) -> Found:
        """The one option that a sentence names, by its letter or else by its text."""
        marks = [
            (found.start(), found[found.lastindex or 0]) for found in MENTION.finditer(sentence)
        ]
        if ending := re.search(
            r"\b(?:is|be|it's|to|with):? ([A-Z](?:(?:,| or|, or) [A-Z])*)$", sentence
        ):
            marks += [(ending.start(1), letter) for letter in re.findall("[A-Z]", ending[1])]
        if marks:
            marks += [(found.start(1), found[1]) for found in ALTERNATIVE.finditer(sentence)]
        marks = [(at, letter) for at, letter in marks if letter in self.letters]
        if REJECTED.search(sentence):
            return None
        named = marks or self._quoted(sentence)
        return only([letter for at, letter in named if not is_negated(sentence, at)])

    def _quoted(self, sentence: str) -> list[tuple[int, str]]:
        """Options' texts at either end of it, or beside an "or"; elsewhere they may be chance."""
        found = []
        rest = sentence
        for letter, text in sorted(zip(self.letters, self.texts, strict=False), key=_longest):
            pattern = rf"(?i)(?<![\w.-]){re.escape(_cleaned(text))}(?!\w|[.,]\d)"
            if _cleaned(text) and (match := re.search(pattern, rest)):
                before, after = sentence[: match.start()], sentence[match.end() :]
                leads = not before and re.match(r" *(?:[^\w ]|is\b|because\b|or\b|and\b)", after)
                ends = not after and re.search(r"(?:\b(?:is|are|be|or|and|it's)|[:,=]) $", before)
                if leads or ends or re.match(r",? or\b", after) or before.endswith("or "):
                    found.append((match.start(), letter))
                rest = rest[: match.start()] + "\0" * len(match[0]) + rest[match.end() :]
        return found


def _cleaned(text: str) -> str:
    text = text.translate(FULL_WIDTH)
    return " ".join(re.sub(r"\\[()]|[$`]|(?<!\w)\*(?=\w)|(?<=\w)\*(?!\w)", "", plain(text)).split())


def _longest(option: tuple[str, str]) -> int:
    return -len(option[1])
