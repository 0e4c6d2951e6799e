"""A function for each kind of constraint. Its name and its arguments are those in IFEval's file."""

import json
import re
from collections.abc import Callable
from typing import Annotated, Literal

from pydantic import AfterValidator, Field, NonNegativeInt, PositiveInt

from nightbench.constraints import text

FIXED_ANSWERS = ("My answer is yes.", "My answer is no.", "My answer is maybe.")


def _known_language(code: str) -> str:
    if code.lower() not in text.LANGUAGES.split():
        raise ValueError(f"give a two-letter code: {', '.join(text.LANGUAGES.split())}")
    return code.lower()


Relation = Literal["less than", "at least"]
Phrase = Annotated[str, Field(pattern=r"\S"), AfterValidator(str.strip)]
Language = Annotated[str, AfterValidator(_known_language)]


def _holds(count: int, relation: Relation, bound: int) -> bool:
    return count < bound if relation == "less than" else count >= bound


def _parts(reply: str, divider: str) -> list[str] | None:
    """A divider may open or close the reply. None if two of them have nothing in between."""
    parts = [part.strip() for part in reply.split(divider)]
    return list(filter(None, parts)) if all(parts[1:-1]) else None


def has_keywords(reply: str, keywords: list[Phrase]) -> bool:
    return all(word.lower() in reply.lower() for word in keywords)


def keyword_count(
    reply: str, keyword: Phrase, relation: Relation, frequency: NonNegativeInt
) -> bool:
    return _holds(reply.lower().count(keyword.lower()), relation, frequency)


def lacks_words(reply: str, forbidden_words: list[Phrase]) -> bool:
    patterns = (rf"(?i)(?<!\w){re.escape(word)}(?!\w)" for word in forbidden_words)
    return not any(re.search(pattern, reply) for pattern in patterns)


def letter_count(
    reply: str, letter: Phrase, let_relation: Relation, let_frequency: NonNegativeInt
) -> bool:
    return keyword_count(reply, letter, let_relation, let_frequency)


def in_language(reply: str, language: Language) -> bool:
    return any(map(str.isalpha, reply)) and text.may_be_in(reply, language)


def sentence_count(reply: str, relation: Relation, num_sentences: NonNegativeInt) -> bool:
    return _holds(len(text.sentences(reply)), relation, num_sentences)


def word_count(reply: str, relation: Relation, num_words: NonNegativeInt) -> bool:
    return _holds(len(text.words(reply)), relation, num_words)


def paragraph_count(reply: str, num_paragraphs: PositiveInt) -> bool:
    return len(_parts(reply, "***") or ()) == num_paragraphs


def paragraph_opens(
    reply: str, num_paragraphs: PositiveInt, nth_paragraph: PositiveInt, first_word: Phrase
) -> bool:
    paragraphs = [each for each in reply.split("\n\n") if each.strip()]
    if len(paragraphs) != num_paragraphs or nth_paragraph > num_paragraphs:
        return False
    opening = paragraphs[nth_paragraph - 1].split()[0].lstrip("'\"")
    return re.split(r"""[.,?!'"]""", opening)[0].lower() == first_word.lower()


def has_placeholders(reply: str, num_placeholders: NonNegativeInt) -> bool:
    return len(re.findall(r"\[[^\[\]\n]*\]", reply)) >= num_placeholders


def has_postscript(reply: str, postscript_marker: Phrase) -> bool:
    """ "P. S." is as good as "P.S."."""
    return postscript_marker.lower().replace(". ", ".") in reply.lower().replace(". ", ".")


def bullet_count(reply: str, num_bullets: NonNegativeInt) -> bool:
    return len(re.findall(r"(?m)^[ \t]*(?:-|\*[^*])", reply)) == num_bullets


def gives_fixed_answer(reply: str) -> bool:
    return any(answer in reply for answer in FIXED_ANSWERS)


def has_highlights(reply: str, num_highlights: NonNegativeInt) -> bool:
    spans = re.findall(r"\*([^\n*]*)\*", reply) + re.findall(r"\*\*([^\n*]*)\*\*", reply)
    return sum(bool(span.strip()) for span in spans) >= num_highlights


def has_sections(reply: str, section_spliter: Phrase, num_sections: NonNegativeInt) -> bool:
    return len(re.findall(rf"{re.escape(section_spliter)}\s?\d", reply)) >= num_sections


def is_json(reply: str) -> bool:
    try:
        json.loads(re.sub(r"(?i)^```(?:json)?|```$", "", reply.strip()))
    except (ValueError, RecursionError):
        return False
    return True


def has_title(reply: str) -> bool:
    titles = (line.partition("<<")[2].rpartition(">>")[0] for line in reply.splitlines())
    return any(title.strip("<> \t") for title in titles)


def has_two_responses(reply: str) -> bool:
    parts = _parts(reply, "******") or ()
    return len(parts) == len(set(parts)) == 2


def repeats_prompt(reply: str, prompt_to_repeat: Phrase) -> bool:
    return reply.strip().lower().startswith(prompt_to_repeat.lower())


def ends_with(reply: str, end_phrase: Phrase) -> bool:
    return reply.strip().strip('"').lower().endswith(end_phrase.lower())


def is_quoted(reply: str) -> bool:
    return bool(re.fullmatch(r'(?s)".*"', reply.strip()))


def capital_word_count(
    reply: str, capital_relation: Relation, capital_frequency: NonNegativeInt
) -> bool:
    return _holds(len(text.capital_words(reply)), capital_relation, capital_frequency)


def english_capitals(reply: str) -> bool:
    return reply.isupper() and in_language(reply, "en")


def english_lowercase(reply: str) -> bool:
    return reply.islower() and in_language(reply, "en")


def has_no_comma(reply: str) -> bool:
    return "," not in reply


KINDS: dict[str, Callable[..., bool]] = {
    "keywords:existence": has_keywords,
    "keywords:frequency": keyword_count,
    "keywords:forbidden_words": lacks_words,
    "keywords:letter_frequency": letter_count,
    "language:response_language": in_language,
    "length_constraints:number_sentences": sentence_count,
    "length_constraints:number_words": word_count,
    "length_constraints:number_paragraphs": paragraph_count,
    "length_constraints:nth_paragraph_first_word": paragraph_opens,
    "detectable_content:number_placeholders": has_placeholders,
    "detectable_content:postscript": has_postscript,
    "detectable_format:number_bullet_lists": bullet_count,
    "detectable_format:constrained_response": gives_fixed_answer,
    "detectable_format:number_highlighted_sections": has_highlights,
    "detectable_format:multiple_sections": has_sections,
    "detectable_format:json_format": is_json,
    "detectable_format:title": has_title,
    "combination:two_responses": has_two_responses,
    "combination:repeat_prompt": repeats_prompt,
    "startend:end_checker": ends_with,
    "startend:quotation": is_quoted,
    "change_case:capital_word_frequency": capital_word_count,
    "change_case:english_capital": english_capitals,
    "change_case:english_lowercase": english_lowercase,
    "punctuation:no_comma": has_no_comma,
}
