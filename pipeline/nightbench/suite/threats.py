"""The keys of a threat model."""

from typing import Annotated, Self

from pydantic import (
    model_validator,
)

from nightbench.suite.section import ONE_OR_MORE, Section, Text


class Bound(Section):
    scenario: Text
    """An entry of the suite."""
    metric: Text | None = None
    """The score to bound. Default: the main one."""
    subset: Text = "all"
    """A subset or a group."""
    at_most: float | None = None
    """The highest score that you accept."""
    at_least: float | None = None
    """The lowest. Give this or `at_most`."""

    @model_validator(mode="after")
    def _one_side(self) -> Self:
        if (self.at_most is None) == (self.at_least is None):
            raise ValueError("give either `at_most` or `at_least`")
        return self


class Threat(Section):
    name: Text
    """The harm."""
    description: Text | None = None
    """How it could come about."""
    bounds: Annotated[list[Bound], ONE_OR_MORE] = []
    """What you would accept."""
