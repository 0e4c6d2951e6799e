import html
import json
from urllib.parse import quote, quote_plus

import pytest

from nightbench.inference.backends.credentials import keys_in_replies
from nightbench.redaction import without
from nightbench.suite.models import ModelSpec

SECRET = 'Ten"ant/é 3\\3<🙂>+='


@pytest.mark.parametrize(
    "spell",
    [
        str,
        str.lower,
        str.upper,
        json.dumps,
        lambda text: json.dumps(text, ensure_ascii=False).replace("/", "\\/"),
        lambda text: json.dumps(json.dumps(text)),
        repr,
        lambda text: repr(text.encode()),
        quote,
        quote_plus,
        lambda text: quote(quote(text, safe="")),
        html.escape,
    ],
)
def test_a_key_is_taken_out_however_it_is_escaped(spell):
    assert without(spell(SECRET), [SECRET]).strip("b'\"\\") == "[key]"


@pytest.mark.parametrize(
    ("value", "reply"),
    [("GWbbb222", "in [key]"), ("north-tenant", "in [key]"), ("engineering", "in engineering")],
)
def test_a_variable_is_taken_out_of_a_reply_unless_it_is_a_plain_word(monkeypatch, value, reply):
    monkeypatch.setenv("TENANT", value)
    spec = ModelSpec(id="m", backend="openai", base_url="http://127.0.0.1:1/${TENANT}/v1")

    assert without(f"in {value}", keys_in_replies(spec)) == reply
