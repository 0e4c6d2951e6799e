"""What has been learned about a server. It goes from each bundle of a run to the next."""

from dataclasses import dataclass, field

from nightbench.inference.backends.server.adaptations import Adaptations
from nightbench.inference.backends.server.concurrency import Concurrency
from nightbench.inference.backends.server.limits import PromptEstimator


@dataclass
class ServerState:
    adaptations: Adaptations = field(default_factory=Adaptations)
    prompts: PromptEstimator = field(default_factory=PromptEstimator)
    concurrency: Concurrency = field(default_factory=Concurrency)
    answered: bool = False
    has_written: bool = False  # Only a request to write carries vLLM's keys.
    gives_logprobs: bool | None = None
    wraps_completions: bool | None = None  # In a chat template, as Ollama does.
    reasons: bool = False
    template_opens_reasoning: bool = False  # So that replies have only the closing tag.
    longest_reply: int | None = None  # In tokens.
    last_failure: str = ""  # Its signature.
    failures_in_a_row: int = 0
    stop_is_transient: bool = False  # Whether what stopped the model may pass by itself.

    def count_answer(self) -> None:
        self.answered = True
        self.last_failure = ""
        self.failures_in_a_row = 0

    def count_failure(self, signature: str) -> None:
        if signature != self.last_failure:
            self.last_failure = signature
            self.failures_in_a_row = 0
        self.failures_in_a_row += 1
