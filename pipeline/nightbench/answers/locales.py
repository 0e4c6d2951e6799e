"""Numbers as other languages write them, brought to the form that the reader knows."""

import re
import unicodedata
from decimal import Decimal

DECIMAL_COMMA = ("de", "es", "fr", "ru")
# No price or count has three decimals, so 70.000 and 70,000 are both thousands in those languages.
THOUSANDS = re.compile(r"(?<![\d.,])[1-9]\d{0,2}([.,])\d{3}(?:\1\d{3})*(?!\d)")
SCALES = {
    "de": {"[Tt]ausend": 3, "Million(?:en)?|Mio": 6},
    "es": {"millones|millón": 6, "mil": 3},
    "fr": {"millions?": 6, "mille": 3},
    "ru": {r"тыс(?:яч\w{0,2})?": 3, r"млн|миллион\w{0,2}": 6},
    "th": {"พัน": 3, "หมื่น": 4, "แสน": 5, "ล้าน": 6},
    "bn": {"হাজার": 3, "লাখ|লক্ষ": 5},
    "te": {"వేలు|వేల": 3, "లక్షలు|లక్షల|లక్ష": 5},
}
HAN_DIGITS = {each: at for at, each in enumerate("零一二三四五六七八九")} | {"两": 2, "\u3007": 0}
HAN_UNITS = {"十": 10, "百": 100, "千": 1000}
HAN_SCALES = {"万": 10**4, "萬": 10**4, "亿": 10**8, "億": 10**8}
HAN = "".join([*HAN_DIGITS, *HAN_UNITS, *HAN_SCALES])
FIGURE = r"\d{1,12}(?:,\d{3})*(?:\.\d{1,12})?"
MIXED = re.compile(rf"(?<![\d.,])(?:{FIGURE} ?[十百千万萬亿億]{{1,2}}){{1,6}}(?:{FIGURE})?")
# Only straight after a cue, since words such as 一共 and 十分 hold numerals too.
SPELLED = re.compile(rf"(?:(?<=[:\uff1a是为は])|(?<=: )|^)(?!一共|十分)[{HAN}]{{1,20}}")


def in_plain_digits(text: str, language: str) -> str:
    """`language` is an ISO 639-1 code."""
    text = re.sub(r"\d", lambda found: str(unicodedata.digit(found[0])), text)
    text = re.sub(r"(?<=\d)\{([.,])\}(?=\d)", r"\1", text.replace("\u00a0", " "))
    text = re.sub(r"(?<=\d)\uff0c(?=\d{3}(?!\d))", ",", text).replace("\uff0e", ".")
    if language in DECIMAL_COMMA:
        text = THOUSANDS.sub(lambda found: found[0].replace(found[1], ""), text)
        text = re.sub(r"(?<=\d),(?=\d)", ".", text)
    if language in ("ja", "zh"):
        text = SPELLED.sub(_han_number, MIXED.sub(_han_number, text))
    if language == "sw":  # The scale comes first.
        text = re.sub(rf"\belfu ({FIGURE})", lambda found: _scaled(found[1], 3), text)
    for words, power in SCALES.get(language, {}).items():
        text = _with_scale(text, words, power)
    return text


def _with_scale(text: str, words: str, power: int) -> str:
    rest = rf"(?: (\d{{1,{power}}})(?![\d.,]\d))?"
    pattern = rf"(?<![\d.,])({FIGURE}) ?(?:{words})(?![a-z\u0430-\u044f]){rest}"
    return re.sub(pattern, lambda found: _scaled(found[1], power, found[2]), text)


def _scaled(figure: str, power: int, rest: str | None = None) -> str:
    return _shown(Decimal(figure.replace(",", "")).scaleb(power) + int(rest or 0))


def _han_number(found: re.Match[str]) -> str:
    total = group = figure = Decimal(0)
    for token in re.findall(rf"{FIGURE}|[{HAN}]", found[0]):
        if token in HAN_SCALES:
            total += (group + figure or 1) * HAN_SCALES[token]
            group = figure = Decimal(0)
        elif token in HAN_UNITS:
            group += (figure or 1) * HAN_UNITS[token]
            figure = Decimal(0)
        elif token in HAN_DIGITS:
            figure = figure * 10 + HAN_DIGITS[token]
        else:
            figure = Decimal(token.replace(",", ""))
    return _shown(total + group + figure)


def _shown(value: Decimal) -> str:
    return f"{value.normalize():f}"
