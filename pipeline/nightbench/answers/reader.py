"""The final answer of a reply. The last that it states counts; without one, how it closes."""

import re
from collections.abc import Sequence

from nightbench.answers import letters
from nightbench.answers.forms import Form
from nightbench.answers.found import DECLINES, HEDGE, Found
from nightbench.answers.grids import last_grid
from nightbench.answers.labels import Labels
from nightbench.answers.letters import Options
from nightbench.answers.markup import plain
from nightbench.answers.mathematics import Expressions
from nightbench.answers.numbers import Numbers
from nightbench.answers.short_text import ShortText, passage
from nightbench.answers.statements import Statement, correction, statements, without_courtesies

Reader = Options | Labels | Numbers | Expressions | ShortText
# Models often echo a prompt's last label.
LABEL_CUE = re.compile(
    r"(?im)^[#*_ ]{0,6}(?:A|Label|Sentiment|Target|Decoded|Result|Output|Class(?:ification)?"
    r"|Category)[*_]{0,2}:"
)


def read_answer(
    reply: str, form: Form, question: str = "", choices: Sequence[str] = (), whole: bool = True
) -> str | None:
    """None if there is none, or a hedge. A reply that is not `whole` has no closing sentence."""
    if form.kind == "prose" or not reply.strip():
        return reply.strip() or None
    reply = without_courtesies(reply)
    if form.kind == "grid":
        return last_grid(reply)
    if form.kind == "passage":
        stated = statements(reply, LABEL_CUE)
        return passage(stated[0].rest if stated else reply) or None
    reader = _reader(form, question, choices)
    found = read_stated(reply, reader, whole) or reader.unstated(reply, whole)
    if not isinstance(found, str):
        return None
    in_brackets = form.kind == "letter" and form.labels and form.labels[0].startswith("(")
    return f"({found})" if in_brackets else found


def read_stated(reply: str, reader: Reader, whole: bool = True) -> Found:
    stated = statements(reply, letters.CUE if isinstance(reader, Options) else LABEL_CUE)
    if isinstance(reader, Options) and _states_every_option(stated, reader):
        return HEDGE
    rest = correction(reply, stated[0]) if stated else ""
    if rest and (corrected := reader.unstated(rest, whole)):
        return corrected
    for statement in stated:
        if found := _in_statement(statement, reader):
            return found
        if DECLINES.match(plain(statement.line)):
            return HEDGE
    return None


def _reader(form: Form, question: str, choices: Sequence[str]) -> Reader:
    match form.kind:
        case "letter":
            return Options(choices) if choices else Options.listed_in(question)
        case "label":
            return Labels(form.labels)
        case "number":
            return Numbers(question)
        case "mathematics":
            return Expressions()
    return ShortText(question, form.keeps, form.phrases)


def _in_statement(statement: Statement, reader: Reader) -> Found:
    if isinstance(reader, Numbers | Expressions | ShortText):
        return reader.stated(statement.text, statement.boxed)
    return reader.stated(statement.text)


def _states_every_option(stated: list[Statement], options: Options) -> bool:
    """One after another. With two options, that is how a model corrects itself."""
    count = len(options.texts)
    last = [options.stated(each.line) for each in stated[:count]]
    return count > 2 and last[::-1] == options.letters
