"""Whether an answer that was read is the gold one, however either is spelled."""

import calendar
import re
import unicodedata
from collections.abc import Iterable, Sequence

from nightbench.answers.forms import LATEX, LETTER, OPPOSITES, Kind
from nightbench.answers.labels import Labels
from nightbench.answers.letters import Options
from nightbench.answers.markup import plain
from nightbench.answers.mathematics import Expressions
from nightbench.answers.numbers import Numbers, value_of
from nightbench.answers.short_text import ShortText
from nightbench.metrics.latex import canonical, last_box
from nightbench.metrics.symbolic import equal_in_value

# Signs count where they stand alone or change a word or a number: X + Y, C++, -5, 1.5.
SIGNS = r"[-+*/=<>^|&%#()\[\]{}]"
TOKEN = re.compile(rf"(?<!\S)-?\d+(?:[./:]\d+)*(?!\w)|[^\W_]+[+#]*|(?<!\S){SIGNS}+(?!\S)")
UNIT = re.compile(r"\\(?:text|mbox|mathrm)\{\s*[A-Za-z ./]+\}(?:\^\{?\d\}?)?\s*$")
DECORATION = re.compile(
    r"\^\{?\\circ\}?|\\?%|\\?\$|\\(?:left|right|displaystyle)(?![a-z])|\\[,;! ]"
)
ACCENTS = re.compile("(?<=[A-Za-z])[\u0300-\u036f]+")
FOREIGN_ARTICLE = re.compile(r"(?i)^(?:(?:l[ae]s?|el|los|il|der|die|das) |l['\u2019])")
MONTH = "|".join(name.lower() for name in calendar.month_name[1:])
DAY = r"\d{1,2}(?:st|nd|rd|th)?"
ISO_DATE = re.compile(r"(\d{4})-(0[1-9]|1[0-2])-0?(\d\d?)")
DATE = re.compile(
    rf"(?i)(?:(?:{MONTH}) {DAY}|{DAY}(?: of)? (?:{MONTH}))(?:,? \d{{4}})?|{ISO_DATE.pattern}"
)
TIME = re.compile(r"0?(\d\d?:\d\d)(?::00)?")

Case = tuple[Kind, str, str, str]  # The form's kind, the answer, a gold answer, the question.


def matches(cases: Sequence[Case]) -> list[bool]:
    """All at once, since those that need SymPy share one process."""
    found = {case: _plainly_equal(*case) for case in set(cases)}
    doubtful = {case: _as_mathematics(*case) for case, equal in found.items() if not equal}
    verdicts = equal_in_value(pair for pairs in doubtful.values() for pair in pairs)
    found |= {case: any(verdicts[pair] for pair in pairs) for case, pairs in doubtful.items()}
    return [found[case] for case in cases]


def spelling(kind: Kind, answer: str) -> str:
    """The same for answers that plainly are."""
    if kind == "mathematics":
        return canonical(_bare_expression(answer)) or answer
    return str(value_of(answer)) if kind == "number" else " ".join(_tokens(answer))


def _plainly_equal(kind: Kind, answer: str, gold: str, question: str) -> bool:
    if kind == "number":
        number = Numbers().stated(gold.strip().rpartition("answer is")[2])
        return isinstance(number, str) and value_of(answer) == value_of(number)
    if kind == "mathematics":
        if spelling(kind, answer) == spelling(kind, last_box(gold) or gold):
            return True
        return _is_words(gold) and _tokens(answer) == _tokens(gold)
    answer, gold = answer.strip(), gold.strip()
    if kind == "letter" and LETTER.fullmatch(gold):
        return answer.strip("()") == gold.strip("()")
    if answer == gold or kind == "letter":  # Both are then an option's text.
        return answer == gold
    # A set may mix forms, and so each gold answer's own decides.
    if LETTER.fullmatch(gold):
        return Options.listed_in(question).stated(answer) == gold.strip("()")
    for pair in OPPOSITES:
        if gold.casefold() in pair:
            return Labels(pair).stated(answer) == gold.casefold()
    value = value_of(gold)
    if value is not None and not re.match(r"0\d", gold):
        number = Numbers(question).stated(answer)
        return (
            isinstance(number, str) and value_of(number) == value and _is_amount(answer, question)
        )
    shortest = ShortText(question).unstated(answer, whole=True)
    forms = [answer, shortest, _without_place(answer, question), FOREIGN_ARTICLE.sub("", answer)]
    return any(_same_text(each, gold) for each in forms if isinstance(each, str))


def _without_place(answer: str, question: str) -> str:
    """ "Oslo, Norway" is Oslo if the question names Norway, and not as an option."""
    name, _, place = answer.rpartition(", ")
    return name if name and place in question and name not in question else answer


def _is_amount(text: str, question: str) -> bool:
    """A number with its unit, and not a date or a code that holds one."""
    numbers = re.findall(r"\d[\d.,]*", re.sub(r"\(.*\)|\{,\}|\\!", "", text))
    new = [each for each in numbers if not re.search(rf"[A-Za-z] {re.escape(each)}\b", question)]
    return len(new) <= 1 or value_of(text) is not None


def _same_text(answer: str, gold: str) -> bool:
    if answer.isascii() or gold.isascii():  # One of them was typed without accents.
        answer, gold = (ACCENTS.sub("", unicodedata.normalize("NFD", x)) for x in (answer, gold))
    if DATE.fullmatch(answer) and DATE.fullmatch(gold):
        return _date(answer) == _date(gold)
    if TIME.fullmatch(answer) and TIME.fullmatch(gold):
        return TIME.sub(r"\1", answer) == TIME.sub(r"\1", gold)
    if _tokens(answer) == _tokens(gold):
        return True
    ours, theirs = plain(answer).split(), plain(gold).split()
    if re.search(rf"(?<!\S){SIGNS}(?!\S)", gold):  # The spaces around a sign may be left out.
        return "".join(ours) == "".join(theirs)
    return ours == theirs


def _date(text: str) -> list[str]:
    if iso := ISO_DATE.fullmatch(text):
        text = f"{iso[3]} {calendar.month_name[int(iso[2])]} {iso[1]}"
    return sorted(re.findall(rf"[1-9]\d*|{MONTH}", text.casefold()))


def _tokens(text: str) -> list[str]:
    """Without case, a leading article, and punctuation that carries no meaning."""
    text = unicodedata.normalize("NFKC", plain(text)).casefold().replace("\u2212", "-")
    text = re.sub(r"(?<=\d),(?=\d{3})|(?<=\w)['\u2019](?=\w)|(?<=\b\w)\.(?=\w\b)(?!\d)", "", text)
    text = re.sub(r"(?<=\b[a-z])\. (?=[a-z]\.)|(?<=[a-z])_\{?(\d+)\}?", r"\1", text)  # J. K., CO_2
    if not re.search(r"[^\W_]", text):
        return [*"".join(text.split())]
    # Vowel signs and other marks are no letters to `\w`, and would cut their words apart.
    text = "".join(
        f"m{ord(each)}" if unicodedata.category(each)[0] == "M" else each for each in text
    )
    tokens = TOKEN.findall(text)
    return tokens[1:] if len(tokens) > 1 and tokens[0] in ("a", "an", "the") else tokens


def _as_mathematics(kind: Kind, answer: str, gold: str, _: str) -> Iterable[tuple[str, str]]:
    """The pairs of which one must be equal in value."""
    if kind == "text" and LATEX.search(gold):
        expression = Expressions().stated(answer)
        if not isinstance(expression, str):
            return []
        answer = expression
    elif kind != "mathematics":
        return []
    ours, theirs = _bare_expression(answer), _bare_expression(last_box(gold) or gold)
    if _is_words(theirs) or _is_words(ours):  # SymPy takes "east" for a product, equal to "seat".
        return []
    pairs = [(ours, theirs)]
    if "=" not in theirs and re.search(r"=|\\approx", ours):
        results = [re.split("=", part)[-1] for part in re.split(r",(?=[^=,]*=)", ours)]
        pairs.append((", ".join(each.partition(r"\approx")[0] for each in results), theirs))
    return pairs


def _is_words(text: str) -> bool:
    if re.fullmatch(r"\(?[A-Za-z]\)|[A-Za-z ]*[A-Za-z]{4}[A-Za-z ]*", plain(text)):
        return True
    return bool(re.fullmatch(r"\\text\w*\{[^{}\d]*\}", text.strip()))


def _bare_expression(text: str) -> str:
    """Without its unit, and what only shapes it on the page."""
    text = re.sub(r"(?<=\d)(?:\{,\}|,\\! ?)(?=\d{3})", "", text.strip().strip("$"))
    text = DECORATION.sub("", UNIT.sub("", text) or text).strip()
    # The question names a numeral's base.
    text = re.sub(r"^(\d+)(?:_\{?\d+\}?|[₀-₉]+)$", r"\1", text)
    if "matrix}" in text:
        text = text.replace("{bmatrix}", "{pmatrix}")
        text = re.sub(r"\b(\d+)/(\d+)\b", r"\\frac{\1}{\2}", text)
    return text.replace(",", "") if re.fullmatch(r"-?\d{1,3}(?:,\d{3})+(?:\.\d+)?", text) else text
