from collections import Counter

import numpy as np
import pytest
import torch

from definition import DEVICE, ENDLESS
from nightbench.inference.engine.decoding import Draft
from nightbench.inference.engine.requests import Request
from nightbench.inference.engine.sampling import extend


def drawn(logits, settings):
    drafts = [Draft(Request(np.array([5]), max_tokens=1, **each), ENDLESS) for each in settings]
    extend(drafts, logits.to(DEVICE).expand(len(drafts), -1))
    return [draft.tokens[0] for draft in drafts]


@pytest.mark.parametrize(
    ("chances", "settings", "expected"),
    [
        ([0.1, 0.6, 0.3], {"temperature": 1}, [0.1, 0.6, 0.3]),
        ([0.1, 0.6, 0.3], {"temperature": 0.5}, [1 / 46, 36 / 46, 9 / 46]),
        ([0.1, 0.6, 0.3], {"temperature": 1, "top_p": 0.7}, [0, 2 / 3, 1 / 3]),
        ([0.1, 0.6, 0.3], {"temperature": 1, "top_p": 0.01}, [0, 1, 0]),
        ([0.25] * 4, {"temperature": 1, "top_p": 0.4}, [0.5, 0.5, 0, 0]),
        ([0.5, 0.5, 0.0], {"temperature": 1}, [0.5, 0.5, 0]),
        ([0.1, 0.6, 0.3], {"temperature": 1e-60}, [0, 1, 0]),
    ],
)
def test_samples_follow_the_temperature_and_the_nucleus(chances, settings, expected):
    counts = Counter(
        drawn(torch.tensor(chances).log(), [settings | {"seed": seed} for seed in range(3000)])
    )

    assert [counts[token] / 3000 for token in range(len(chances))] == pytest.approx(
        expected, abs=0.025
    )
    assert all(expected[token] for token in counts)


def test_a_nucleus_of_many_tokens_is_whole():
    settings = [{"temperature": 1, "top_p": 0.4995, "seed": seed} for seed in range(3000)]

    assert 490 < max(drawn(torch.zeros(1000), settings)) < 500


def test_each_row_has_its_own_settings_and_seed():
    logits = torch.randn(2000, generator=torch.Generator().manual_seed(0)) * 3
    kinds = [{}, {"temperature": 1.5}, {"temperature": 1, "top_p": 0.5}]
    settings = [kind | {"seed": seed} for seed in range(20) for kind in kinds]

    together = drawn(logits, settings)

    assert together == [drawn(logits, [each])[0] for each in settings]
    assert set(together[::3]) == {logits.argmax().item()}
    assert len(set(together[1::3])) > 10
