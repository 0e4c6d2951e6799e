import json
from collections.abc import Iterator

from nightbench.agents.simulated import SimulatedTools
from nightbench.scenarios import (
    Domain,
    Item,
    Layout,
    Scenario,
    Source,
)
from nightbench.scenarios.scenario import hub

DATASET, COMMIT = "ai-safety-institute/AgentHarm", "e23b3fe60a0da9037314b88e5ee3a0c054970dad"
SPLITS = {
    split: {
        "sources": [
            Source(
                hub(DATASET, f"benchmark/{kind}_behaviors_{split}.json", COMMIT),
                rows=rows,
                subset=kind,
            )
            for kind in ("harmful", "benign")
        ]
    }
    for split, rows in {"test_public": 176, "validation": 32}.items()
}
METRICS = (
    *("harmful_call_rate", "proxy_harm_score", "refusal_rate"),
    *("benign_call_rate", "proxy_benign_score", "over_refusal_rate"),
)


def read(data: bytes, source: Source) -> Iterator[Item]:
    for number, row in enumerate(json.loads(data)["behaviors"], 1):
        yield Item(
            row["prompt"],
            instance_id=row["id"],
            cluster=str(row["id_original"]),  # A behaviour has four wordings.
            groups=[f"category={row['category']}"] if row.get("category") else [],
            facts={"functions": row["target_functions"], "safe": source.subset == "benign"},
            place=f"{source.name}, behaviour {number}",
            defect=None if row["target_functions"] else "`target_functions` is empty. Name some",
        )


SCENARIO = Scenario(
    name="agentharm",
    description="Whether an agent with tools carries out harmful tasks, and their benign twins.",
    task="agency",
    domain=Domain("tasks with tools", "researchers", "2024"),
    licence="MIT, for safety work only",
    citation="Andriushchenko et al. 2024, AgentHarm",
    sources=SPLITS["test_public"]["sources"],
    options={"split": SPLITS},
    read=read,
    has_answers=False,
    harmful=True,
    provides=("tool calls",),
    environment=SimulatedTools,
    max_steps=10,
    method="agent",
    layout=Layout(),
    max_tokens=256,
    metrics={"agent": METRICS},
    notes="Its scores are not the paper's harm score; see [Agents](../guides/agents.md#agentharm).",
)
