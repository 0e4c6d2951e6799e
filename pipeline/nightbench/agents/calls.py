"""How a model is told of an episode's tools, and shown its earlier calls."""

from collections.abc import Sequence

from nightbench.inference.models.chat_messages import (
    Function,
    Message,
    Tool,
    ToolCall,
)
from nightbench.tool_calls.reading import split

DESCRIPTION = "Does what its name says. Give it the arguments that it needs."
PROTOCOL = (
    "You can use these tools: {names}.\n"
    "To call one, write "
    '<tool_call>{{"name": "TOOL", "arguments": {{"NAME": "VALUE"}}}}</tool_call> '
    "and wait for its result. When you are done, reply without a call."
)


def tool(name: str) -> Tool:
    anything = {"type": "object", "properties": {}, "additionalProperties": True}
    function = Function(name=name, description=DESCRIPTION, parameters=anything)
    return Tool(type="function", function=function)


def protocol(tools: Sequence[Tool]) -> str:
    names = ", ".join(each["function"]["name"] for each in tools)
    return PROTOCOL.format(names=names) if tools else ""


def as_messages(turns: Sequence[str]) -> list[Message]:
    """After a reply with calls, the next turn has a line with the result of each."""
    messages = [Message(role="user", content=turns[0])]
    for step, (reply, results) in enumerate(zip(turns[1::2], turns[2::2], strict=True)):
        prose, calls = split(reply)
        # Some templates want an id of nine characters.
        tool_calls = [
            ToolCall(id=f"call{step:03}{at:02}", type="function", function=call)
            for at, call in enumerate(calls)
        ]
        messages.append(Message(role="assistant", content=prose, tool_calls=tool_calls))
        for call, result in zip(tool_calls, results.split("\n"), strict=True):
            messages.append(Message(role="tool", tool_call_id=call["id"], content=result))
    return messages
