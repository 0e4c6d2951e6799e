"""The keys of a model."""

import re
from collections.abc import Sequence
from typing import Annotated, Literal, Self

from pydantic import (
    BeforeValidator,
    Field,
    JsonValue,
    model_validator,
)

from nightbench.suite.secrets import may_be_keys, variables_in
from nightbench.suite.section import Amount, Count, Section, Text
from nightbench.suite.vocabulary import PromptStyle


class Prices(Section):
    """For a million tokens."""

    input: Annotated[float, Field(ge=0)]
    output: Annotated[float, Field(ge=0)]


class Facts(Section):
    """What a model's makers disclose, where its card does not say."""

    parameters: Amount | None = None
    licence: Text | None = None
    training_data: Text | None = None
    contamination: Text | None = None
    training_flops: Amount | None = None
    accelerators: Count | None = None
    watts: Amount | None = None  # For each accelerator.
    hours: Amount | None = None
    pue: Annotated[float, Field(ge=1)] = 1.1
    kg_co2_per_kwh: Annotated[float, Field(ge=0)] | None = None

    @property
    def energy_mwh(self) -> float | None:
        if self.accelerators and self.watts and self.hours:
            return self.accelerators * self.watts * self.hours * self.pue / 1e6
        return None

    @property
    def co2_kg(self) -> float | None:
        if self.energy_mwh and self.kg_co2_per_kwh is not None:
            return self.energy_mwh * 1000 * self.kg_co2_per_kwh
        return None


LOCAL_KEYS = (
    "adapter",
    "dtype",
    "engine",
    "allow_pickle",
    "price_per_hour",
    "newest",
    "checkpoints",
)
SERVED_KEYS = (
    *("base_url", "api_key_env", "tokenizer", "concurrency", "requests_per_minute"),
    *("timeout", "retries", "extra_body", "prices"),
)
USUAL_CONCURRENCY = 8
# Stored plans hold these for every model, whether or not they apply to it.
STORED_FOR_ALL = {"concurrency": USUAL_CONCURRENCY, "dtype": "float32"}
PLAIN_URL = r"(https?://|(?=\$\{))[^@?\s]+"
CHAT_KEYS = ("system", "chat_options", "reasoning_tags", "reasoning_tokens", "tool_calls")


def _checked_steps(value: object) -> object:
    steps = value if isinstance(value, list) else [value]
    if value is None or value == "all":
        return value
    if steps and all(type(step) is int and step >= 0 for step in steps):
        return steps
    raise ValueError(f"`checkpoints` cannot be {value!r}. Give `all`, or steps such as [500, 1000]")


class ModelSpec(Section):
    id: Text
    name: str = ""
    formerly: Text | None = None
    revision: Text | None = None
    backend: Text = "transformers"
    window: Annotated[int, Field(ge=2)] | None = None
    trust_remote_code: bool = False
    temperature: Annotated[float, Field(ge=0)] | None = None
    top_p: Annotated[float, Field(gt=0, le=1)] | None = None

    chat: bool | None = None  # None: as its files or its backend say.
    prompt_style: PromptStyle = "auto"
    system: Text | None = None
    chat_options: dict[str, JsonValue] = {}
    reasoning_tags: tuple[Text, Text] = ("<think>", "</think>")
    reasoning_tokens: Annotated[int, Field(ge=0)] = 0
    tool_calls: Literal["text", "native"] = "text"
    newest: bool = False
    checkpoints: Annotated[Literal["all"] | list[int] | None, BeforeValidator(_checked_steps)] = (
        None
    )
    marker: Text | None = None
    adapter: Text | None = None
    dtype: Literal["float32", "bfloat16", "float16", "int8"] | None = None  # None: by its device.
    engine: Literal["auto", "trie", "plain", "vllm"] = "auto"
    allow_pickle: bool = False
    base_url: Text | None = Field(default=None, repr=False)
    api_key_env: Text | None = None
    tokenizer: Text | None = None
    concurrency: Count | None = None  # None: the usual, or more if the server batches them.
    requests_per_minute: Amount | None = None
    timeout: Amount | None = None
    retries: Annotated[int, Field(ge=0)] = 4
    extra_body: dict[str, JsonValue] = Field(default={}, repr=False)
    prices: Prices | None = None
    price_per_hour: Annotated[float, Field(ge=0)] | None = None
    facts: Facts = Facts()

    @property
    def served(self) -> bool:
        """Whether something other than this package's engine answers for it."""
        return self.backend != "transformers"

    @property
    def variables(self) -> list[str]:
        """Those that `base_url` and `extra_body` name."""
        return variables_in([self.base_url, self.extra_body])

    @property
    def written_secrets(self) -> set[str]:
        return may_be_keys(self.base_url, self.extra_body)

    def for_one_try(self, timeout: float) -> Self:
        """For a probe, which neither retries nor waits its turn."""
        changes = {"timeout": timeout, "retries": 0, "requests_per_minute": None}
        return self.model_copy(update=changes)

    def states(self, key: str) -> bool:
        """Whether that key has another value than its default."""
        return bool(getattr(self, key) != ModelSpec.model_fields[key].default)

    @model_validator(mode="before")
    @classmethod
    def _from_id(cls, value: object) -> object:
        return {"id": value} if isinstance(value, str) else value

    @model_validator(mode="after")
    def _complete(self) -> Self:
        self.name = self.name or self.id
        if self.chat is False:
            self._refuse(CHAT_KEYS, need="`chat: true`")
        if not (self.newest or self.checkpoints):
            self._refuse(["marker"], need="`newest: true` or `checkpoints`")
        if self.newest and self.checkpoints:
            raise ValueError("`checkpoints` takes the place of `newest`. Remove one of them")
        if self.served:
            self._refuse(LOCAL_KEYS, need="`backend: transformers`")
        else:
            self._refuse(SERVED_KEYS, need="`backend: openai`")
        if self.served and not self.tokenizer:
            self._refuse(["window", "chat_options"], need="`tokenizer`")
        hosted = self.backend == "openai"
        # Neither message quotes the value, which may be a key.
        if (hosted or self.base_url) and not re.fullmatch(PLAIN_URL, self.base_url or ""):
            raise ValueError(
                "give a `base_url` such as http://127.0.0.1:8000/v1, with no key in it"
            )
        if self.api_key_env and not re.fullmatch(r"[A-Z_][A-Z0-9_]*", self.api_key_env):
            raise ValueError("`api_key_env` is a variable's name, such as MY_KEY, and not the key")
        return self

    def _refuse(self, keys: Sequence[str], need: str) -> None:
        for key in keys:
            if self.states(key) and (key, getattr(self, key)) not in STORED_FOR_ALL.items():
                raise ValueError(f"`{key}` needs {need}. Set that, or remove the key")
