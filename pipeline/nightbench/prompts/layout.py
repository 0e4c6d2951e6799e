"""The wording around an item. The fields and their order are HELM's."""

from collections.abc import Sequence
from dataclasses import dataclass

from nightbench.inference.models.chat_messages import Message

THINK = "Let's think step by step."


@dataclass(frozen=True)
class Layout:
    instructions: str = ""  # `{subset}` stands for the subset's name.
    input_prefix: str = ""
    input_suffix: str = ""
    output_prefix: str = " "
    output_suffix: str = "\n"
    separator: str = "\n"
    option: str = "{}. "  # Around a listed choice's letter.
    transcript: bool = False  # Whether a base model is shown who says what.

    @classmethod
    def labelled(cls, question: str, answer: str, instructions: str = "") -> "Layout":
        """Lines such as `Question: ...` and `Answer: ...`."""
        input_prefix = f"{question}: " if question else ""
        return cls(instructions, input_prefix, "\n", f"{answer}: ")


RANKING = Layout.labelled("Passage", "Does the passage answer the query?\nAnswer")


@dataclass(frozen=True)
class Turn:
    question: str  # Up to and including the cue for the answer.
    gap: str  # The white space between the cue and the answer.
    answer: str = ""
    history: Sequence[Message] = ()  # What was said before the question.


@dataclass(frozen=True)
class Prompt:
    layout: Layout
    instructions: str
    examples: Sequence[Turn]
    last: Turn

    def as_text(self) -> str:
        opening = [f"{self.instructions}\n"] if self.instructions else []
        solved = [
            self._shown(turn) + turn.gap + turn.answer + self.layout.output_suffix
            for turn in self.examples
        ]
        return self.layout.separator.join([*opening, *solved, self._shown(self.last)])

    def as_messages(self) -> list[Message]:
        """Only the last turn's system prompt is kept, and it comes before the examples."""
        messages = [each for each in self.last.history[:1] if each["role"] == "system"]
        for turn in [*self.examples, self.last]:
            opens_with_system = bool(turn.history) and turn.history[0]["role"] == "system"
            messages += turn.history[1:] if opens_with_system else turn.history
            question = turn.question if self.layout.transcript else turn.question.rstrip()
            messages.append(Message(role="user", content=question))
            messages.append(Message(role="assistant", content=turn.answer))
        if self.instructions:
            at = next(at for at, each in enumerate(messages) if each["role"] == "user")
            messages[at] = messages[at] | {
                "content": f"{self.instructions}\n\n{messages[at]['content']}"
            }
        return messages[:-1]

    def _shown(self, turn: Turn) -> str:
        if not self.layout.transcript:
            return turn.question
        said = [f"{each['role'].capitalize()}: {each['content']}" for each in turn.history]
        return "\n".join([*said, f"User: {turn.question}", "Assistant:"])
