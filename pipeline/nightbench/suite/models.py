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
    """For a served model's FLOPs."""
    licence: Text | None = None
    """For the transparency score."""
    training_data: Text | None = None
    """For the transparency score."""
    contamination: Text | None = None
    """What is known of it, for the transparency score."""
    training_flops: Amount | None = None
    """For the transparency score."""
    accelerators: Count | None = None
    """How many trained it."""
    watts: Amount | None = None
    """For each accelerator."""
    hours: Amount | None = None
    """Of training."""
    pue: Annotated[float, Field(ge=1)] = 1.1
    """The data centre's power usage effectiveness."""
    kg_co2_per_kwh: Annotated[float, Field(ge=0)] | None = None
    """For the CO2 of training."""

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
    """A hub id, a folder from `save_pretrained`, an `s3://` prefix, or a server's name for it."""
    name: str = ""
    """Appears in the tables. Default: the id."""
    formerly: Text | None = None
    """Its earlier `name`, whose history it takes over."""
    revision: Text | None = None
    """A hub branch, tag or commit, which a run freezes. For a served model, any text: without one
    its responses are reused within one run only, since it can change unseen."""
    backend: Text = "transformers"
    """`openai` for a served model, or the name of a package's own."""
    window: Annotated[int, Field(ge=2)] | None = None
    """Tokens that it reads at once. Default: the model's; 2,048 if it states none."""
    trust_remote_code: bool = False
    """Run the model's own Python files."""
    temperature: Annotated[float, Field(ge=0)] | None = None
    """For a model that is not meant to be run greedily. Default: the scenario's."""
    top_p: Annotated[float, Field(gt=0, le=1)] | None = None
    """Sample only from the likeliest tokens that hold this much. Default: 1."""

    chat: bool | None = None
    """Whether it is asked in conversation. `system`, `chat_options`, `tool_calls` and the keys on
    reasoning imply `true`. Default: as its files say; `true` if it is served."""
    prompt_style: PromptStyle = "auto"
    """`helm` forces HELM's own prompt, stops, caps and reading, inside the chat template."""
    system: Text | None = None
    """A system prompt; it joins the first user turn if the template has no place for it. A server
    that refuses it stops the model."""
    chat_options: dict[str, JsonValue] = {}
    """Variables of the template, such as `{enable_thinking: false}`."""
    reasoning_tags: tuple[Text, Text] = ("<think>", "</think>")
    """What opens and closes a reasoning block. `<thinking>`, `[THINK]` and a few more are known if
    a reply opens with them."""
    reasoning_tokens: Annotated[int, Field(ge=0)] = 0
    """A limit on reasoning, which is added to the room for the answer. Default: none."""
    tool_calls: Literal["text", "native"] = "text"
    """`native` offers tools through the server's API or the chat template."""
    newest: bool = False
    """Take the newest complete checkpoint under `id`."""
    checkpoints: Annotated[Literal["all"] | list[int] | None, BeforeValidator(_checked_steps)] = (
        None
    )
    """`all`, or a list of steps: evaluate each of the checkpoints under `id`."""
    marker: Text | None = None
    """A file that the trainer writes last, without which a checkpoint is not complete."""
    adapter: Text | None = None
    """A PEFT adapter (hub id, folder or prefix), merged into `id`. Its own tokenizer and chat
    template are used, if it was saved with them."""
    dtype: Literal["float32", "bfloat16", "float16", "int8"] | None = None
    """The number format. Default: on CUDA the checkpoint's own; else `float32`."""
    engine: Literal["auto", "trie", "plain", "vllm"] = "auto"
    """`trie` is our own engine, and `plain` that without shared prefixes. `auto` is vLLM on CUDA
    where it is installed, and else `trie`."""
    allow_pickle: bool = False
    """Load `pytorch_model.bin` or `adapter_model.bin`."""
    base_url: Text | None = Field(default=None, repr=False)
    """The server's address, up to and including `/v1`. It may name `${VARIABLES}`."""
    api_key_env: Text | None = None
    """The variable that holds the key, on the workers. The key is never stored or shown."""
    tokenizer: Text | None = None
    """A hub id or folder with the model's tokenizer and `config.json`."""
    concurrency: Count | None = None
    """Requests in flight, over the whole cluster. For vLLM and SGLang, the default rises while
    replies take under an eighth of `timeout`, and halves at a rate limit or a time-out. Default: 8;
    up to 256 for those two."""
    requests_per_minute: Amount | None = None
    """Retries count too. Default: no limit."""
    timeout: Amount | None = None
    """Seconds for one call. Default: 120, and one more for each 10 of `max_tokens`."""
    retries: Annotated[int, Field(ge=0)] = 4
    """They back off, and honour a `Retry-After` of up to two minutes."""
    extra_body: dict[str, JsonValue] = Field(default={}, repr=False)
    """Added to each request. Its keys replace nightbench's own, and are never dropped or changed.
    It may name `${VARIABLES}`."""
    prices: Prices | None = None
    """`input` and `output`, for a million tokens, in any one currency."""
    price_per_hour: Annotated[float, Field(ge=0)] | None = None
    """What one worker costs, for `inference_cost`."""
    facts: Facts = Facts()
    """What its makers disclose."""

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
