"""What the engine must equal: one unbatched, uncached forward pass for every token."""

import numpy as np
import torch

from nightbench.inference.engine.decoding import Vocabulary

DEVICE = torch.accelerator.current_accelerator(check_available=True) or "cpu"
END = 2
VOCABULARY = Vocabulary(lambda tokens: "".join(f"<{token}>" for token in tokens), {END})
ENDLESS = Vocabulary(VOCABULARY.decode, ())


@torch.inference_mode()
def next_logprobs(model, tokens):
    logits = model(input_ids=torch.tensor([tokens], device=model.device)).logits
    return logits[0].float().log_softmax(-1)


def true_score(model, request):
    tokens = request.tokens.tolist()
    logprobs = next_logprobs(model, tokens[:-1])[-request.scored :]
    return logprobs[range(request.scored), tokens[-request.scored :]].sum().item()


def true_text(model, request):
    written = []
    while len(written) < request.max_tokens:
        token = next_logprobs(model, request.tokens.tolist() + written)[-1].argmax().item()
        if token == END:
            break
        written.append(token)
    return VOCABULARY.decode(written)


def branching_sequences(random, count):
    """Each grows from a prefix of an earlier one; some are equal, some contain others."""
    trunk = random.integers(3, 96, random.choice([2, 25]))
    sequences = [np.concatenate([trunk, random.integers(3, 96, 30)])]
    while len(sequences) < count:
        parent = sequences[random.integers(len(sequences))]
        kept = parent[: random.integers(len(trunk), len(parent) + 1)]
        sequences.append(np.concatenate([kept, random.integers(3, 96, random.choice([0, 1, 20]))]))
    return [*sequences, sequences[-1], random.integers(3, 96, 3)][: count + random.integers(1, 3)]


def tokens_of(response):
    return [int(each) for each in response.text.replace("<", " ").replace(">", " ").split()]
