"""The keys under `trackers`."""

import re
from typing import Self

from pydantic import model_validator

from nightbench.suite.section import Section, Text


class MLflow(Section):
    url: Text | None = None
    """The tracking server. Default: `MLFLOW_TRACKING_URI`."""
    experiment: Text | None = None
    """Where its runs go. Default: the suite's name."""

    @model_validator(mode="after")
    def _holds_no_password(self) -> Self:
        if self.url and not re.fullmatch(r"https?://[^@?\s]+", self.url):
            raise ValueError(
                "give a `url` such as http://127.0.0.1:5000, with no password in it, or set "
                "MLFLOW_TRACKING_URI"
            )
        return self


class WandB(Section):
    project: Text | None = None
    """Where its runs go. Default: `nightbench`."""
    entity: Text | None = None
    """A team or a user. Default: that of your login."""


class Trackers(Section):
    mlflow: MLflow | None = None
    wandb: WandB | None = None

    @model_validator(mode="before")
    @classmethod
    def _from_names(cls, value: object) -> object:
        """A name alone turns that one on."""
        if isinstance(value, str):
            value = [value]
        if isinstance(value, list) and all(isinstance(name, str) for name in value):
            return {name: {} for name in value}
        if isinstance(value, dict) and hasattr(value, "lc"):  # As typed, `mlflow:` has no value.
            return {name: keys or {} for name, keys in value.items()}
        return value
