"""Shared parts of the scenarios in which a model calls tools."""

from dataclasses import replace

from nightbench.items import Item
from nightbench.prompts.layout import Layout
from nightbench.tool_calls.reading import written
from nightbench.tool_calls.tools import call_facts, example_calls

CALLING = Layout.labelled("", "Answer")


def with_calls(item: Item, tools: object, accepted: object) -> Item:
    facts = call_facts(tools, accepted)
    return replace(item, answers=[written(example_calls(facts))], facts={**item.facts, **facts})
