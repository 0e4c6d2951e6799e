"""The places in a reply that state an answer, and the sentence with which it closes."""

import re
from dataclasses import dataclass

from nightbench.answers.markup import FENCE, Box, boxes, without_emphasis

MARKS = r"[*_`\"' ]{0,6}"
NOUN = (
    r"answers?(?: (?:to|for) (?:the|this|your) (?:\w+ )?(?:question|problem|puzzle)"
    r"| choice| letter| option| here| therefore)?"
    r"|(?:correct|right|best|final|closest|most \w+) (?:option|choice|letter|label|result|one)"
)
VERB = r"(?:is|are|(?:would|should|must|will|has to|seems to|appears to) be|remains|becomes)\b"
ADVERB = (
    r"(?:,? (?:therefore|thus|then|indeed|clearly|actually|simply|still|most likely|likely),?)?"
)
ABROAD = (
    "ответ|відповідь|respuesta|resposta|risposta|réponse|antwort|odpowiedź|cevap|jawaban|정답"
    "|đáp án|الإجابة|الجواب|उत्तर"
)
CUE = re.compile(
    rf"(?<![a-z])(?:{NOUN}){MARKS}(?:{VERB}{ADVERB}(?:{MARKS}:)?|[:\uff1a=\u2192]|[-\u2013\u2014] )"
    rf"|^[#>*_ ]{{0,8}}(?:final )?answer[*_ ]{{0,4}}$"
    rf"|\b(?:{ABROAD})(?: finale?| corre(?:ct|t|tt)[ae])?{MARKS}"
    r"(?::|\b(?:es|est|ist|lautet|é|è)\b:?)"
    r"|(?:答案|答え|回答|正解|정답)\**(?:[是为為は은][:\uff1a]?|[:\uff1a])|故[选選]"
    r"|(?:উত্তর|సమాధానం|జవాబు|คำตอบ|\bjibu)(?: la mwisho|สุดท้าย)?\**(?: ?:| ?คือ| ni\b| হল(?:ো)?)"
    r"|<answer>"
    r"|^####(?= *\$?-?[\d,.]*\d *$)",
    re.IGNORECASE | re.MULTILINE,
)
# Before or after a cue, these show that it only talks about an answer.
SUPPOSED = re.compile(
    r"\b(?:(?:if|whether|suppose|supposing|assume|assuming)(?: that)?(?: the| my)?|this|that|each"
    r"|your|wrong|incorrect|other|another|previous|earlier|possible|common|tempting"
    r"|(?:explanation (?:of|for)|verify(?:ing)?|check(?:ing)?|confirm(?:ing)?"
    r"|how (?:I|we|to) \w+(?: at| to)?) (?:the|my|our)(?: final)?) \Z",
    re.IGNORECASE,
)
REMARK = re.compile(
    r"[\s*_]*(?:based|derived|supported|consistent|confirmed|verified|found|obtained|given|stated"
    r"|incorrect|correct|wrong|reasonable|not|NOT|n't|explained|shown|above)\b"
)
# In a statement's sentence, these make it a remark on another case or on other people's answer.
ASIDE = re.compile(
    r"(?i)\b(?:if|unless|otherwise|only (?:for|when|in)|(?:in|for) \w+, however"
    r"|(?:many|some|people|students|one might|you might) (?:\w+ ){0,2}"
    r"(?:think|believe|say|assume|guess))\b"
)
RETRACTION = re.compile(
    r"(?i)\b(?:(?:wait|actually|oops|hmm|sorry)\W+(?:no\b|wait\b|actually\b"
    r"|that(?:'s| is| was) (?:wrong|incorrect|not (?:right|correct)))"
    r"|no, wait|I made an? (?:mistake|error)|I was wrong|scratch that|correction:)"
)
STRUCK_OUT = re.compile(r"(?<!~)~~[^~\n]{1,200}~~(?!~) ?")
COURTESY = re.compile(
    r"(?:^|(?<=[.!?*$)\]}\"`] ))[(*_ ]{0,4}"
    r"(?:(?:I )?hope (?:this|that|it)\b|(?:please )?let me know"
    r"|feel free to|would you like|do you want me|is there anything else|good luck|happy to help"
    r"|if you (?:have|need|want|would like|'d like) |confidence\W{1,4}\d).*",
    re.IGNORECASE | re.MULTILINE,
)
EMOJI = re.compile("[\u2705\u2714\u2728\ufe0f\U0001f300-\U0001faff]+(?=[ *.]*$)", re.MULTILINE)
RULE = re.compile(r"(?m)^ *(?:-{3,}|={3,}|_{3,}) *$")
# Not after an initial or a title, as in "J. Smith" and "St. Louis".
SENTENCE_END = re.compile(
    r"(?<!\b[A-Z])(?<!\b[A-Z][a-z])(?<!\bMrs)(?<!\bvs)(?<!\b\w\.\w)"
    r"[.!?][*\")\u201d]{0,3} +(?=[*\"(]*[A-Z])"
    r"|[。\uff01\uff1f](?=.)"
)
BETWEEN_BOXES = re.compile(r"(?:[\s$,;*/]|\\[()\[\],; ]|\\q?quad|\\text\{|\}|or|and|\b\w ?=){0,40}")
MOST_STATEMENTS, LONGEST_STATEMENT, LONGEST_SENTENCE = 40, 4000, 300


@dataclass(frozen=True)
class Statement:
    start: int
    text: str  # From the cue to the end of the paragraph, or the contents of a box.
    rest: str = ""  # From the cue to the end of the reply.
    boxed: bool = False

    @property
    def line(self) -> str:
        return self.text if self.boxed else first_line(self.text)


def statements(reply: str, own_cue: re.Pattern[str] | None = None) -> list[Statement]:
    """The last first."""
    cues = list(CUE.finditer(reply))
    if own_cue:
        cues += own_cue.finditer(reply)
    cues = sorted((cue for cue in cues if _states(reply, cue)), key=lambda cue: cue.end())
    in_boxes = list(boxes(reply))[-MOST_STATEMENTS:]
    found = _boxed(reply, in_boxes)
    for cue in cues[-MOST_STATEMENTS:]:
        if not any(box.start < cue.start() < box.end for box in in_boxes):
            rest = _after(reply, cue)
            found.append(Statement(cue.start(), paragraphs(rest[:LONGEST_STATEMENT])[0], rest))
    stated = (each for each in found if without_emphasis(each.text).strip())
    return _without_asides(reply, sorted(stated, key=lambda each: each.start))[::-1]


def correction(reply: str, last: Statement) -> str:
    """What follows a retraction of the last statement; empty if there is none."""
    retractions = list(RETRACTION.finditer(reply, last.start))
    return reply[retractions[-1].end() :].lstrip(" .,!:\n") if retractions else ""


def without_courtesies(reply: str) -> str:
    """A reply that is nothing else stays as it is."""
    bare = reply.replace("\r\n", "\n")
    for pattern in (STRUCK_OUT, COURTESY, EMOJI, RULE):
        bare = pattern.sub("", bare)
    return bare.strip() or reply.strip()


def paragraphs(text: str) -> list[str]:
    return [each.strip() for each in re.split(r"\n\s*\n", text.strip())]


def first_line(text: str) -> str:
    """A formula that is displayed over several lines counts as one."""
    if found := re.match(r"(?s)[^\n]*?(?:\\\[.*?\\\]|\$\$.*?\$\$)[^\n]*", text):
        return found[0]
    return text.partition("\n")[0]


def sentences(line: str) -> list[str]:
    ends = [found.end() for found in SENTENCE_END.finditer(line)]
    return [line[start:end].strip() for start, end in zip([0, *ends], [*ends, None], strict=True)]


def closing_sentence(reply: str) -> str:
    last = FENCE.sub("", reply[-LONGEST_STATEMENT:]).strip()
    if displayed := re.search(r"(?s)(?:\\\[(?:(?!\\\[).)*\\\]|\$\$[^$]*\$\$)[\s.]*\Z", last):
        return displayed[0]
    return sentences(last.rpartition("\n")[2])[-1]


def _without_asides(reply: str, stated: list[Statement]) -> list[Statement]:
    """ "If it were daily, the answer would be 9" replaces no answer that was given before it."""
    kept: list[Statement] = []
    for each in stated:
        replaces = kept and not RETRACTION.search(reply, kept[-1].start, each.start)
        if not (replaces and _is_aside(reply, each)):
            kept.append(each)
    return kept


def _is_aside(reply: str, statement: Statement) -> bool:
    line_start = reply.rfind("\n", 0, statement.start) + 1
    before = sentences(reply[line_start : statement.start][-LONGEST_SENTENCE:] + "X")[-1]
    if statement.boxed or re.match(r"\W*(?:So|Thus|Hence|Therefore)\b", before):
        return False
    after = sentences(reply[statement.start : statement.start + LONGEST_SENTENCE])[0]
    return bool(ASIDE.search(before) or re.search(r"^.*\bonly (?:for|if|when)\b", after))


def _states(reply: str, cue: re.Match[str]) -> bool:
    if SUPPOSED.search(reply[max(0, cue.start() - 40) : cue.start()]):
        return False
    in_a_sentence = cue[0].rstrip("*_ ")[-1:].isalpha()
    return not (in_a_sentence and REMARK.match(reply, cue.end()))


def _after(reply: str, cue: re.Match[str]) -> str:
    rest = reply[cue.end() :].partition("</answer>")[0]
    before = reply[reply.rfind("\n", 0, cue.start()) + 1 : cue.end()]
    if re.search(r'"answer" *:$', before, re.IGNORECASE):  # A field of JSON.
        value = re.match(r'\s*("(?:[^"\\]|\\.)*"|[^,}\n]*)', rest)
        return value[1].replace('\\"', '"').replace("\\\\", "\\") if value else ""
    if before.count("**") % 2:  # The emphasis began before the cue, and may end just after it.
        rest = rest[2:] if rest.startswith("**") else f"**{rest.lstrip()}"
    if re.search(r"\\text\w*\{[^{}]*$", before):  # As in `\text{Answer: } 10`.
        rest = rest.replace("}", "", 1).replace(r"\]", "", 1).replace("$$", "", 1)
    return re.sub(r"^\s*\n(?:> +(?=[\w*$])|[-•] +(?=\*\*))", "", FENCE.sub("", rest)).lstrip()


def _boxed(reply: str, found: list[Box]) -> list[Statement]:
    """Boxes side by side are one statement: a list, or a hedge."""
    merged: list[Statement] = []
    last_end = 0
    for box in found:
        content = box.content.strip()
        content = re.sub(r"(?i)^(\\text\w*\{)?\s*(?:final )?answer:\s*", r"\1", content)
        between = reply[last_end : box.start]
        if merged and "\n\n" not in between and BETWEEN_BOXES.fullmatch(between):
            earlier = merged.pop().text
            joint = " or " if re.search(r"or|/", between) else ", "
            content = content if content == earlier else earlier + joint + content
        merged.append(Statement(box.start, content, content, boxed=True))
        last_end = box.end
    return merged
