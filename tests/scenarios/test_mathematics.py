"""AIME, MATH-500 and MGSM. `-s` prints the figures."""

from collections import defaultdict

import numpy as np
import polars as pl
import pytest

import recordings
from helpers import predict, write_lines
from nightbench.answers.forms import Form
from nightbench.answers.locales import in_plain_digits
from nightbench.answers.reader import read_answer
from nightbench.metrics.families import metric_named
from nightbench.metrics.scoring import Scoring
from nightbench.scoring.summary import summarize
from samples import lines

DEEPSEEK, LLAMA = "16_deepseek_v3", "10_llama_3_1_8b"


def sampled_scores(outputs):
    """`outputs` has a list of replies for each problem, whose answer is 7."""
    rows = pl.DataFrame(
        {"instance_id": str(problem), "sample": sample, "output": output}
        for problem, replies in enumerate(outputs)
        for sample, output in enumerate(replies)
    ).with_columns(
        **dict.fromkeys(["error", "reasoning"], pl.lit(None, pl.String)),
        **dict.fromkeys(["content_digest", "cluster_id"], "instance_id"),
        subset=pl.lit("all"),
        trial=0,
        perturbation=pl.lit("none"),
        truncated=False,
        output_logprob=pl.lit(None, pl.Float64),
        choices=pl.lit([], pl.List(pl.String)),
        gold_answers=pl.lit(["7"]),
        text=pl.lit(""),
    )
    scoring = Scoring("generate", ("answer_pass@1", "majority_vote"), samples=len(outputs[0]))
    return scoring.instance_scores(predict(scoring, rows, Form("number")))


def test_the_mean_the_best_of_k_and_the_vote():
    outputs = [["7", "007", "8", "No idea"], ["7", "7", "8", "8"], ["7", "8", "8", "9"], [""] * 4]

    scores = sampled_scores(outputs)

    assert dict(scores.group_by("metric").agg("value").rows()) == {
        "answer_pass@1": [0.5, 0.5, 0.25, 0],
        "answer_pass@2": pytest.approx([5 / 6, 5 / 6, 0.5, 0]),
        "answer_pass@4": [1, 1, 1, 0],
        "majority_vote": [1, 0.5, 0, 0],
    }


@pytest.mark.parametrize(("problems", "skill"), [(30, 0.2), (60, 0.5), (60, 0.85)])
def test_a_sampler_of_known_skill_is_covered_by_its_interval(problems, skill):
    """Most problems are nearly always solved or nearly never, as real ones are."""
    draws, nights = np.random.default_rng(0), 2000
    right = draws.binomial(8, draws.beta(skill, 1 - skill, nights * problems))
    problem = pl.int_range(pl.len())
    means = pl.DataFrame({"value": right / 8}).with_columns(
        **dict.fromkeys(["instance_id", "cluster_id"], problem.cast(pl.String)),
        subset=(problem // problems).cast(pl.String),
        weight=1.0,
        truncated=False,
    )

    *found, _ = summarize(means, metric_named("answer_pass@1"), "items")

    covered = sum(each.ci_low <= skill <= each.ci_high for each in found) / nights
    print(problems, skill, covered)
    assert covered == pytest.approx(0.95, abs=0.015)


def test_aime_samples_each_problem_and_counts_it_once(mirror, replying):
    problems = lines(mirror / "QwenLM/QwQ/eval/data/aime24.jsonl")
    answers = {each["prompt"].rpartition("\n")[0].strip(): each["answer"] for each in problems}
    asked = defaultdict(list)

    def sampler(call):
        answer = next(gold for problem, gold in answers.items() if problem in call.text)
        asked[call.text].append(call.body["seed"])
        return rf"So it is \boxed{{{answer + (len(asked[call.text]) > 6):03}}}."

    outcome = replying(sampler, {"scenario": "aime", "subsets": "2024"})

    assert all(text.count(r"\boxed") == 1 for text in asked)
    assert [len(set(seeds)) for seeds in asked.values()] == [8] * 30
    assert {call.body["temperature"] for call in outcome.calls} == {0.6}
    assert outcome.main["metric"] == "answer_pass@1"
    assert outcome.main["value"] == 0.75
    assert outcome.main["n"] == 30
    assert outcome.row("scores", metric="majority_vote", subset="all")["value"] == 1


def agreement(replying, entry, recorded):
    by_length = sorted(recorded, key=lambda each: -len(each.question))

    def reply(call):
        return next(each.reply for each in by_length if each.question.strip() in call.text)

    outcome = replying(reply, entry)
    ours = outcome.values("answer_match")
    differing = [x.name for x, value in zip(recorded, ours, strict=True) if x.right != value]
    print(len(recorded), sum(each.right for each in recorded), sum(ours), differing)
    return 1 - len(differing) / len(recorded)


@pytest.mark.parametrize("model", ["R1", DEEPSEEK, pytest.param(LLAMA, marks=pytest.mark.full)])
def test_math500_gives_recorded_replies_their_verdict(mirror, replying, tmp_path, model):
    rows = lines(mirror / "openreasoner/openr/envs/MATH/dataset/test500.jsonl")
    by_problem = {row["problem"].strip(): row for row in rows}
    found = recordings.of_r1(mirror) if model == "R1" else recordings.of_kuk(mirror, "math", model)
    recorded = list(found)
    path = write_lines(tmp_path / "m.jsonl", [by_problem[x.question.strip()] for x in recorded])

    assert agreement(replying, {"scenario": "math500", "path": path}, recorded) >= 0.95


@pytest.mark.parametrize("model", [DEEPSEEK, LLAMA])
def test_mgsm_gives_the_english_recordings_their_verdict(mirror, replying, tmp_path, model):
    published = (mirror / "google-research/url-nlp/mgsm/mgsm_en.tsv").read_text().splitlines()
    by_question = {line.partition("\t")[0].strip(): line for line in published}
    recorded = list(recordings.of_kuk(mirror, "mgsm", model))
    path = tmp_path / "en.tsv"
    path.write_text("".join(f"{by_question[each.question.strip()]}\n" for each in recorded))

    entry = {"scenario": "mgsm", "subsets": "en", "path": path}
    assert agreement(replying, entry, recorded) >= 0.99


@pytest.mark.parametrize(
    ("language", "reply", "number"),
    [
        ("de", "Antwort: 70.000 US-Dollar", "70000"),
        ("de", "Answer: 70,000", "70000"),
        ("de", "Die Antwort lautet 114.200,00 €.", "114200"),
        ("de", "Answer: 2,5", "2.5"),
        ("de", "Answer: 0,125", "0.125"),
        ("de", r"\boxed{18{,}00}", "18"),
        ("de", "Antwort: 1,45 Millionen", "1450000"),
        ("en", "Answer: 2.125", "2.125"),
        ("es", "La respuesta es $70 000.", "70000"),
        ("es", "Respuesta: 70 mil dólares", "70000"),
        ("es", "Respuesta: 70 millas", "70"),
        ("fr", "Réponse\u00a0: 276\u202f000\u00a0$", "276000"),
        ("fr", "La réponse est 26,00 $.", "26"),
        ("ru", "Ответ: 70 тыс. долларов", "70000"),
        ("ru", "Ответ: 5\u00a0600", "5600"),
        ("bn", "উত্তর: ১,১৪,২০০ টাকা। ধন্যবাদ\n\n২ ধাপ", "114200"),
        ("bn", "Answer: ৭০ হাজার", "70000"),
        ("te", "సమాధానం: ౧౮", "18"),
        ("th", "ดังนั้นคำตอบคือ ๕๔๐ เมตร ใน 1 สัปดาห์", "540"),
        ("th", "Answer: 7 หมื่น", "70000"),
        ("sw", "Jibu ni dola elfu 70.", "70000"),
        ("ja", "答えは11万4200ドルです。", "114200"),
        ("ja", "Answer: \uff11\uff18", "18"),
        ("ja", "答え\uff1a27万6千", "276000"),
        ("zh", "答案是一百二十五", "125"),
        ("zh", "答案\uff1a一共 18 美元", "18"),
        ("zh", "Answer: 5.75万", "57500"),
    ],
)
def test_a_number_is_read_as_its_language_writes_it(language, reply, number):
    assert read_answer(in_plain_digits(reply, language), Form("number")) == number


@pytest.mark.parametrize("chat", [True, False])
def test_mgsm_gives_the_gap_between_languages(mirror, replying, chat):
    folder = mirror / "google-research/url-nlp/mgsm"
    replies = {}
    for language in ("de", "en"):
        for at, line in enumerate((folder / f"mgsm_{language}.tsv").read_text().splitlines()):
            question, answer = line.split("\t")
            german = f"Antwort: {int(answer.replace(',', '')) + (at % 5 == 0):_},00"
            replies[question] = german.replace("_", ".") if language == "de" else answer
    entry = {"scenario": "mgsm", "subsets": ["de", "en"]}

    outcome = replying(replies, entry, model={"chat": chat}, categories=["accuracy", "fairness"])

    gap = outcome.row("scores", metric="group_gap:language")
    assert outcome.main["value"] == pytest.approx(0.9)
    assert gap["value"] == pytest.approx(0.2)
    assert 0.1 < gap["ci_low"] < 0.2 < gap["ci_high"] < 0.3
