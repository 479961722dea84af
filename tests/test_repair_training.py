"""Real steps of training. They need brittlemap[repair] and the model: `pytest -m repair`."""

import json

import pandas as pd
import pytest

from brittlemap import BrittlemapError
from brittlemap.core.recipe import Recipe
from brittlemap.repair.checkpoint import Checkpoint

pytestmark = pytest.mark.repair
PAIR = [("What is 2 + 2?", "It is 4."), ("Name the colour of a ripe tomato.", "It is a deep red.")]
SIZES = {"hidden_size": 32, "num_hidden_layers": 2, "num_attention_heads": 4}
TINY = {
    "llama": SIZES | {"intermediate_size": 64},
    "gpt2": SIZES,
    "bloom": SIZES,
    "lfm2": SIZES | {"num_key_value_heads": 2, "intermediate_size": 64, "full_attn_idxs": [1]},
}


def test_a_few_steps_teach_a_solution_and_are_not_taken_twice(tmp_path, monkeypatch):
    monkeypatch.setenv("BRITTLEMAP_HOME", str(tmp_path))
    lessons = pd.DataFrame(
        [{"question": "What is Nora's word?", "reference": "So 7 * 27 = 2."}] * 10
    )
    asked = pd.DataFrame({"question": [lessons["question"][0], "Tell a long story about a whale."]})
    start = Checkpoint(Recipe(rank=8, batch_size=1, max_tokens=16))
    tuned = start.tuned(lessons, 2e-3, seed=0)
    losses = json.loads((tuned.adapters[0] / "losses.json").read_text())
    assert len(losses) == 10
    assert losses[-1] < losses[0] / 10
    replies = tuned.solve(asked, "tuned")
    assert replies.loc[0, ["response", "finish_reason"]].tolist() == ["So 7 * 27 = 2.", "stop"]
    assert tuned.solve(asked[:1], "tuned", calculator=True)["response"][0].startswith(
        "So 7 * 27 = 189."
    )

    monkeypatch.delattr(Checkpoint, "_network")
    assert start.tuned(lessons, 2e-3, seed=0).solve(asked, "tuned").equals(replies)


@pytest.mark.parametrize("kind", TINY)
def test_a_batch_gives_the_loss_and_replies_of_its_examples_alone(kind, tmp_path):
    import torch
    from transformers import AutoConfig, AutoModelForCausalLM, AutoTokenizer

    from brittlemap.repair.tuning import IGNORED, Network

    torch.manual_seed(0)
    (tokenizer := AutoTokenizer.from_pretrained(Recipe().model)).save_pretrained(tmp_path)
    settings = TINY[kind] | {"vocab_size": len(tokenizer), "initializer_range": 0.3}
    model = AutoModelForCausalLM.from_config(AutoConfig.for_model(kind, **settings))
    model.generation_config.repetition_penalty = 5.0
    model.save_pretrained(tmp_path)
    network = Network(str(tmp_path))

    def total_loss(examples):
        batch = network.padded(examples)
        return network.model(**batch).loss.item() * (batch["labels"] != IGNORED).sum().item()

    assert total_loss(PAIR) == pytest.approx(total_loss(PAIR[:1]) + total_loss(PAIR[1:]), rel=1e-4)
    for reply in next(network.solve([question for question, _ in PAIR], 6)):
        tokens = tokenizer.encode(f"{reply['question']}\n")
        for _ in range(6):
            given = torch.tensor([tokens], device=network.model.device)
            tokens.append(int(network.model(given).logits[0, -1].argmax()))
        assert reply["response"] == tokenizer.decode(tokens[-6:], skip_special_tokens=True)


def test_offline_a_model_that_is_not_here_is_not_fetched(monkeypatch):
    from brittlemap.repair.tuning import Network

    monkeypatch.setenv("BRITTLEMAP_OFFLINE", "1")
    with pytest.raises(BrittlemapError, match="BRITTLEMAP_OFFLINE"):
        Network("nobody/absent")
