"""A short answer in words or symbols, and a passage such as a summary."""

import re
from collections.abc import Collection
from dataclasses import dataclass

from nightbench.answers.found import GIVES_UP, HEDGE, Found
from nightbench.answers.markup import BOLD, bold_spans, formulas, plain, without_emphasis
from nightbench.answers.statements import SENTENCE_END, closing_sentence, paragraphs, sentences

# What can end a short answer. Where a set's answers themselves hold one, it does not.
BREAKS = {
    "line": r"\n",
    "sentence": r"[.!?] +[A-Z]",
    "aside": r"\S \(\w",
    "reason": r"(?:[,;]? (?:because|since)|[,;] (?:as|which|who|where|not|the|an?|it)"
    r"| [\u2013\u2014]) ",
    "alternative": r"\bor\b",
    "verb": r"\b(?:is|are|was|were|It's)\b",
}
FULL_STOP = "full stop"  # Kept where every answer ends in one.
OR = re.compile(r"\S \(?or\b")
VERB = re.compile(r" (?:is|are|was|were|would be|must be|will be):? |\b[Ii]t['\u2019]s |: ")
LEAD_IN = re.compile(
    r"(?:(?:\w+ed|written|known|born|made|found|built) (?:by|in|on|at|as)|called|in) "
)
PREAMBLE = re.compile(
    r"\A(?:(?:Sure|Certainly|Of course|Okay|OK)\b[^\n.!,]*[.!,]\s*)?"
    r"(?:(?:Here(?: is|'s|\u2019s| are)|Below is)\b[^\n:]*:\**\s*"
    r"|[#* ]*(?:Summary|Translation|Headline|Continuation)[* ]*[:\n]\**\s*)?"
)
TAKEN_BACK = re.compile(
    r"\A[^\n.?!]{1,80}[.?!]+ +(?:No|Nope|Wait|Just kidding|I mean|Actually,? no)[,.!:…]+ +"
    r"(?:(?:wait|sorry|actually)[,.!] +)?"
)
FILLER = re.compile(r"(?:Let|Sure|Okay|OK|Hmm|Well|Certainly|Of course|Good question|Thanks|I)\b")
THUS = re.compile(r"(?:So|Thus|Hence|Therefore)\b")
IT_IS = re.compile(rf"{THUS.pattern},? (?:it|that) (?:is|was|must be|would be|has to be) ")
ELABORATES = re.compile(r"(?:Its?|This|They|Their|He|His|She|Her)\b(?! (?:must|has to|would) be)")
LIST_ITEM = re.compile(r"(?m)^ *(?:\d{1,3}[.)]|[-*•]) +(.+)$")
# Citations, a reading in full-width brackets, and the copula that ends a polite sentence.
TRAILING = re.compile(r"(?<=\w)(?:\[\d{1,2}\])+$|(?<=\w)\uff08\w+\uff09$|(?<=\S)(?:です|입니다)$")
AFTERWORD = re.compile(r"\n\s*\n[#*( ]*(?:Explanation|Note|Reasoning|Why|Word count)\b[* ]*:")
SHORT_WORDS = 8  # In a longer answer, an "or" may be part of what it says.
LONGEST_WORDS = 12  # Of an answer in a reply that does not mark it.


@dataclass(frozen=True)
class ShortText:
    question: str = ""
    keeps: Collection[str] = ()  # Of `BREAKS`.
    phrases: Collection[str] = ()  # In lower case: those in which an "or" is no hedge.

    def stated(self, text: str, boxed: bool = False) -> Found:
        items = LIST_ITEM.findall(text)
        if len(items) == len(text.splitlines()) > 1 and "line" not in self.keeps:
            text = ", ".join(items)
        if not boxed:
            text = self._marked(text) or self._until_break(text)
        text = plain(TRAILING.sub("", plain(text)))
        if self._hedges(text):
            return HEDGE
        if not text:
            return None
        return f"{text}." if FULL_STOP in self.keeps else text

    def unstated(self, reply: str, whole: bool) -> Found:
        reply = PREAMBLE.sub("", reply) or reply
        reply = TAKEN_BACK.sub("", reply) or reply
        first = paragraphs(reply)[0]
        if GIVES_UP.match(reply) and reply == first and "verb" not in self.keeps:
            return None
        if reply == first and "\n" not in reply and not whole:
            return self.stated(reply)
        if not whole:
            return None
        closing = closing_sentence(reply)
        if reply == first and ELABORATES.match(closing) and self._restates(sentences(first)[0]):
            closing = sentences(first)[0]
        if bold := self._new_in_bold(closing) or self._new_in_bold(first):
            return self.stated(bold[-1]) if len(set(bold)) == 1 else self._in_sentence(closing)
        if "\n" not in reply and "sentence" in self.keeps and "verb" in self.keeps:
            return self.stated(reply)
        opening = self._until_break(first)
        leads = len(opening.split()) <= 3 and not (FILLER.match(opening) or THUS.match(closing))
        candidates = [opening, closing] if leads else [closing, opening]
        for sentence in candidates:
            if not sentence.endswith(":") and (found := self._in_sentence(sentence)):
                return found
        return self.stated(reply) if "\n" not in reply else None

    def _restates(self, sentence: str) -> bool:
        return bool(bold_spans(sentence)) or self._share_asked(sentence) >= 0.5

    def _new_in_bold(self, text: str) -> list[str]:
        """Models also emphasise what the question was about."""
        spans = bold_spans(text)
        return [each for each in spans if self._share_asked(each) < 1] or spans

    def _hedges(self, text: str) -> bool:
        if not OR.search(text) or text.casefold() in self.phrases:
            return False
        return "alternative" not in self.keeps or len(text.split()) <= SHORT_WORDS

    def _marked(self, text: str) -> str | None:
        """Emphasis, code or a formula that opens the text, unless an alternative follows it."""
        found = (
            BOLD.match(text) or re.match(r"`+[^`\n]+`+", text) or next(iter(formulas(text)), None)
        )
        if not found or found.start():
            return None
        after = text[found.end() :]
        ended = not after.strip() or re.match(
            r"[ ]*(?:\n|[.;:!(\u2013\u2014-]|, [a-z]|because)", after
        )
        hedged = re.match(r"[ ,(]*or\b", after)
        return found[0] if ended and not hedged and not self._holds_more(after) else None

    def _holds_more(self, after: str) -> bool:
        return "line" in self.keeps and after.startswith("\n") and bool(after.strip())

    def _until_break(self, text: str) -> str:
        if "line" not in self.keeps:
            text = text.partition("\n")[0]
        if "sentence" not in self.keeps:
            text = SENTENCE_END.split(text)[0]
        if "aside" not in self.keeps:
            text = re.sub(r"(?<=\S) \((?!or\b)\w[^()]*\w\)[.*]*$", "", text)
        if "reason" not in self.keeps:
            text = re.split(BREAKS["reason"], text)[0] or text
        return text

    def _in_sentence(self, sentence: str) -> Found:
        """The side of its verb that does not just repeat the question."""
        text = self._until_break(without_emphasis(sentence))
        if concluded := IT_IS.match(text):
            return self.stated(text[concluded.end() :])
        verbs = [] if "verb" in self.keeps else list(VERB.finditer(text))
        if verbs:
            subject, rest = text[: verbs[-1].start()], text[verbs[-1].end() :]
            repeats = self._share_asked(rest) > max(0.5, self._share_asked(subject))
            lead = LEAD_IN.match(rest)
            names_it = len(subject.split()) <= 3 and not self._share_asked(subject)
            repeats |= names_it and rest.startswith("the ") and not subject.startswith("The ")
            if repeats and len(rest.split()) > 1 and subject not in ("", "It", "That", "This"):
                text = subject
            else:
                text = rest[lead.end() if lead else 0 :]
        if len(text.split()) > LONGEST_WORDS and "verb" not in self.keeps:
            return None
        return self.stated(text)

    def _share_asked(self, text: str) -> float:
        asked = set(re.findall(r"\w+", self.question.casefold()))
        words = re.findall(r"\w+", text.casefold())
        return sum(word in asked for word in words) / max(1, len(words))


def passage(text: str) -> str:
    """Without the words that introduce it, and without the markup around it."""
    text = AFTERWORD.split(PREAMBLE.sub("", text) or text)[0].strip()
    bare = plain(text)
    # `plain` takes a full stop for the end of the reply, where here it ends the last sentence.
    after = without_emphasis(text).rpartition(bare[-20:] or text)[2]
    return bare + after[0] if after.startswith((".", "!", "。")) else bare
