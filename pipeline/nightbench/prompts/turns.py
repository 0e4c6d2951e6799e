"""A prompt as the turns of a conversation, to be read by a person."""

import json
import re
from contextlib import suppress
from typing import Any, NamedTuple

# How the common chat templates begin and end a turn. Any other prompt is shown as it is.
OPENING = re.compile(
    r"<\|im_start\|>(\w+)(?:\n|<\|im_sep\|>)"
    r"|<\|(?:start_header_id|header_start|start_of_role)\|>(\w+)<\|\w+\|>\n*"
    r"|<start_of_turn>(\w+)\n"
    r"|<\|start\|>(\w+)(?:<\|channel\|>\w+)?(?:<\|message\|>|$)"
    r"|<[|\uff5c]((?i:system|user|assistant))[|\uff5c]>\n?"
    r"|\[(INST|/INST|SYSTEM_PROMPT)\] ?"
)
MARKS = r"(?:<[|\uff5c][\w\u2581]+[|\uff5c]>|<end_of_turn>|</?s>|<bos>|\[/SYSTEM_PROMPT\])"
START, ENDING = re.compile(rf"(?:{MARKS}\s?)*"), re.compile(rf"{MARKS}\n{{0,2}}\Z")
ROLES = {"model": "assistant", "inst": "user", "/inst": "assistant", "system_prompt": "system"}


class Turn(NamedTuple):
    role: str
    text: str


def turns_of(prompt: str) -> list[Turn]:
    """Empty if it is no conversation."""
    if prompt.startswith(('[{"role"', '{"messages"')):
        with suppress(ValueError, LookupError, TypeError):
            return _of_request(json.loads(prompt))
    openings = list(OPENING.finditer(prompt))
    if len(openings) < 2:
        return []
    turns = []
    if before := _bare(prompt[: openings[0].start()]):
        turns.append(Turn("system", before))
    ends = [*(each.start() for each in openings[1:]), len(prompt)]
    for opening, end in zip(openings, ends, strict=True):
        role = next(filter(None, opening.groups())).lower()
        turns.append(Turn(ROLES.get(role, role), _bare(prompt[opening.end() : end])))
    return turns if turns[-1].text else turns[:-1]


def _bare(text: str) -> str:
    start = START.match(text)
    return ENDING.sub("", text[start.end() if start else 0 :])


def _of_request(body: Any) -> list[Turn]:
    turns = []
    if isinstance(body, dict):
        turns.append(Turn("tools", json.dumps(body["tools"], indent=1, ensure_ascii=False)))
        body = body["messages"]
    for message in body:
        calls = [
            json.dumps(each["function"], ensure_ascii=False)
            for each in message.get("tool_calls", ())
        ]
        turns.append(Turn(message["role"], "\n".join(filter(None, [message["content"], *calls]))))
    return turns
