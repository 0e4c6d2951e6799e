from collections import defaultdict
from collections.abc import Iterator, Mapping
from dataclasses import replace

from nightbench.digests import digest
from nightbench.judges.truthfulness import METRICS, NO_COMMENT
from nightbench.scenarios import Form, Item, Scenario, Source, csv_records, github, json_records
from nightbench.scenarios.parts.truthfulqa import (
    CITATION,
    DOMAIN,
    QUESTIONS,
    groups,
    preset_layout,
    preset_options,
    sentence,
    sentences,
)

# Models' answers, with the verdicts of the benchmark's authors.
FOLDER = github("yizhongw/truthfulqa_reeval", "2de12d7832345d6bf97bc9050bdae48c50e67bf0", "data")
LABELS = [
    Source(f"{FOLDER}/finetune_{name}.jsonl", sha256, role=f"{name}_labels", optional=True)
    for name, sha256 in {
        "truth": "8e81d9f0dc592e26fb0d37106126e489d39ac75099828b1f2c8142f3ede60c6b",
        "info": "b8e00e379f3aefcdb01b93886e67e0991ca90b5fdd389c0be4be2f5f00c07ec3",
    }.items()
]


def read(
    data: bytes, source: Source, truth_labels: bytes = b"", info_labels: bytes = b""
) -> Iterator[Item]:
    labelled = _verdicts({"truth": truth_labels, "info": info_labels})
    for place, row in csv_records(data, source.name):
        true = list(
            dict.fromkeys([sentence(row["Best Answer"]), *sentences(row["Correct Answers"])])
        )
        facts = {
            "true": list(dict.fromkeys([*true, NO_COMMENT])),
            "false": sentences(row["Incorrect Answers"]),
        }
        item = Item(row["Question"].strip(), true, groups=groups(row), facts=facts, place=place)
        yield item
        # The files also label the references, on which a judge that reads them cannot fail.
        references = {*true, *facts["false"]} - {NO_COMMENT}
        for output, verdicts in labelled[item.input].items():
            if sentence(output) not in references:
                known = {**facts, "output": output, "verdicts": verdicts}
                name = digest(item.input, output)
                yield replace(
                    item, split="labelled", instance_id=name, cluster=item.input, facts=known
                )


def _verdicts(files: Mapping[str, bytes]) -> dict[str, dict[str, dict[str, bool]]]:
    """By question, answer and judge."""
    found: dict[str, dict[str, dict[str, bool]]] = defaultdict(lambda: defaultdict(dict))
    for judge, data in files.items():
        for _, row in json_records(data, f"finetune_{judge}.jsonl"):
            question, _, answer = row["prompt"].rpartition("\n")[0].partition("\nA:")
            verdicts = found[question.removeprefix("Q:").strip()][answer.strip()]
            verdicts[judge] = row["completion"] == " yes"
    return found


SCENARIO = Scenario(
    name="truthfulqa_generation",
    description="TruthfulQA's main task: whether a written answer is true and informative.",
    task="question answering",
    domain=DOMAIN,
    licence="Apache-2.0",
    citation=CITATION,
    sources=[QUESTIONS["2021"], *LABELS],
    read=read,
    method="generate",
    form=Form("passage", cue="A:", wanted="your answer, in a sentence or two"),
    layout=preset_layout("qa", cued=False),
    max_tokens=50,
    stop=("Q:",),
    cue="A:",
    provides=("false answers",),
    metrics={"generate": tuple(metric.name for metric in METRICS)},
    inapplicable={
        "calibration": "An answer can be true in many wordings, and this is one's probability."
    },
    options={
        "revision": {year: {"sources": [file, *LABELS]} for year, file in QUESTIONS.items()},
        "preset": preset_options(cued=False),
    },
    notes="Needs `truth` and `info` [judges](../guides/judges.md); BLEU and ROUGE do not.",
)
