"""The words, sentences and language of a reply. None of these needs a download or a seed."""

import math
import re
from functools import cache
from typing import Any

ABBREVIATIONS = "mr mrs ms dr prof st jr sr vs etc inc co corp ltd e.g i.e a.m p.m u.s u.k p.s"
# The model knows more, but a short reply is easily taken for a small language near its own.
LANGUAGES = """
    ar bg bn ca cs da de el en es et fa fi fr gu he hi hr hu id it ja kn ko lt lv mk ml mr ne nl no
    pa pl pt ro ru sk sl sq sv sw ta te th tl tr uk ur vi zh
"""
FAR_LIKELIER = 20  # Times.


def words(text: str) -> list[str]:
    """Runs of letters and digits, so "don't" is two, as it is in IFEval."""
    return re.findall(r"\w+", text)


def capital_words(text: str) -> list[str]:
    """Here a hyphen or an apostrophe does not part a word."""
    return [word for word in re.findall(r"\w+(?:[-'.\u2019]\w+)*", text) if word.isupper()]


def sentences(text: str) -> list[str]:
    return list(_sentence_splitter().tokenize(text))


def may_be_in(text: str, language: str) -> bool:
    """Unless another is far likelier. A word alone would then pass for any, so it must lead."""
    logprobs = dict(_identifier().rank(text.lower()))
    likeliest = max(logprobs, key=logprobs.__getitem__)
    is_close = logprobs[likeliest] - logprobs[language] < math.log(FAR_LIKELIER)
    return bool(language == likeliest or (is_close and len(words(text)) > 1))


@cache
def _identifier() -> Any:
    from py3langid.langid import MODEL_FILE, LanguageIdentifier

    identifier = LanguageIdentifier.from_model_file(MODEL_FILE)
    identifier.set_languages(LANGUAGES.split())
    return identifier


@cache
def _sentence_splitter() -> Any:
    from nltk.tokenize.punkt import PunktParameters, PunktSentenceTokenizer

    parameters = PunktParameters()
    parameters.abbrev_types = set(ABBREVIATIONS.split())
    return PunktSentenceTokenizer(parameters)
