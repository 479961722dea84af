"""Fine-tune a language model with LoRA, and let it solve problems. This alone needs PyTorch."""

from collections.abc import Iterator, Sequence
from math import ceil
from pathlib import Path
from random import Random
from typing import Any

import torch
import transformers
from peft import LoraConfig, PeftModel, get_peft_model
from torch.nn.utils.rnn import pad_sequence

from brittlemap.core.errors import UnavailableError
from brittlemap.core.messages import progress
from brittlemap.core.network import Call, allow
from brittlemap.repair import calculator

SOLVED_AT_ONCE = 96
IGNORED = -100  # the label of a token that is read but not learnt
Examples = Sequence[tuple[str, str]]  # questions, with their solutions


class Network:
    """A model with its adapters merged in. It reads a question and a newline, and goes on."""

    def __init__(self, name: str, adapters: Sequence[Path] = ()) -> None:
        try:
            self.tokenizer, model = _load(name, local_files_only=True)
        except UnavailableError:
            allow(Call.TUNING, f"The model {name}")
            self.tokenizer, model = _load(name, local_files_only=False)
        for adapter in adapters:
            model = PeftModel.from_pretrained(model, adapter).merge_and_unload()
        self.model = model.to("cuda" if torch.cuda.is_available() else "cpu").eval()
        self.end = self.tokenizer.pad_token_id = self.tokenizer.eos_token_id
        # In place of the model's own settings, which may sample or penalise repeats.
        self.model.generation_config = transformers.GenerationConfig(
            do_sample=False, eos_token_id=self.end, pad_token_id=self.end
        )

    def train(
        self, examples: Examples, folder: Path, rate: float, rank: int, batch_size: int, seed: int
    ) -> list[float]:
        """One pass over the examples. Saves the adapter, and returns the losses."""
        torch.manual_seed(seed)
        shuffled = Random(seed).sample(list(examples), len(examples))
        batches = [shuffled[at : at + batch_size] for at in range(0, len(shuffled), batch_size)]
        lora = LoraConfig(r=rank, lora_alpha=2 * rank, target_modules="all-linear")
        model = get_peft_model(self.model, lora).train()
        weights = [weight for weight in model.parameters() if weight.requires_grad]
        optimiser = torch.optim.AdamW(weights, lr=rate, weight_decay=0.0, fused=True)
        steps = len(batches)
        schedule = transformers.get_linear_schedule_with_warmup(optimiser, steps // 20, steps)
        losses = []
        with progress("Fine-tuning", steps, "step") as bar:
            for batch in batches:
                loss = model(**self.padded(batch)).loss
                loss.backward()
                torch.nn.utils.clip_grad_norm_(weights, 1.0)
                optimiser.step()
                schedule.step()
                optimiser.zero_grad()
                losses.append(loss.item())
                bar.update()
        model.save_pretrained(str(folder), save_embedding_layers=False)
        return losses

    def solve(
        self, questions: Sequence[str], max_tokens: int, with_calculator: bool = False
    ) -> Iterator[list[dict[str, str]]]:
        """Greedy replies, a batch at a time. Questions of like length share a batch."""
        ordered = sorted(dict.fromkeys(questions), key=lambda text: len(self._prompt(text)))
        for at in range(0, len(ordered), SOLVED_AT_ONCE):
            batch = ordered[at : at + SOLVED_AT_ONCE]
            prompts = {"input_ids": [self._prompt(question) for question in batch]}
            given = self.tokenizer.pad(prompts, padding_side="left", return_tensors="pt")
            tools = [Calculator(self.tokenizer, given.input_ids.shape[1])] * with_calculator
            whole = self.model.generate(
                **given.to(self.model.device), max_new_tokens=max_tokens, logits_processor=tools
            )
            yield [
                {
                    "question": question,
                    "response": self.tokenizer.decode(reply, skip_special_tokens=True),
                    "finish_reason": "stop" if self.end in reply else "length",
                }
                for question, reply in zip(batch, whole[:, given.input_ids.shape[1] :], strict=True)
            ]

    def longest(self, solutions: Sequence[str]) -> int:
        """The tokens that a reply may need: a quarter more than the longest of these."""
        return ceil(1.25 * max(map(len, self.tokenizer(list(solutions)).input_ids)))

    def padded(self, batch: Examples) -> dict[str, torch.Tensor]:
        """A row an example. The padding comes last, where no token that is learnt can see it."""
        tokens, labels = [], []
        for question, solution in batch:
            prompt = self._prompt(question)
            reply = [*self.tokenizer.encode(solution, add_special_tokens=False), self.end]
            tokens.append(torch.tensor(prompt + reply))
            labels.append(torch.tensor([IGNORED] * len(prompt) + reply))
        return {
            name: pad_sequence(rows, batch_first=True, padding_value=filler).to(self.model.device)
            for name, rows, filler in (("input_ids", tokens, self.end), ("labels", labels, IGNORED))
        }

    def _prompt(self, question: str) -> list[int]:
        return self.tokenizer.encode(f"{question}\n")


class Calculator(transformers.LogitsProcessor):
    """After a sum and its `=`, allows only the tokens of the result, and then no further digit."""

    def __init__(self, tokenizer: Any, start: int) -> None:
        self.tokenizer, self.start = tokenizer, start  # the replies begin at the column `start`
        self.digits = [n for text, n in tokenizer.get_vocab().items() if text[:1].isdigit()]

    def __call__(self, input_ids: torch.Tensor, scores: torch.Tensor) -> torch.Tensor:
        for row, text in enumerate(self.tokenizer.batch_decode(input_ids[:, self.start :])):
            for at, written, right in calculator.results(text)[-1:]:
                if at + len(written) < len(text):
                    continue
                if len(written) >= len(right):
                    scores[row, self.digits] = -torch.inf
                    continue
                so_far, whole = self.tokenizer([text, text[:at] + right]).input_ids
                scores[row] = -torch.inf
                scores[row, whole[min(len(so_far), len(whole) - 1)]] = 0
        return scores


def _load(name: str, **where: bool) -> tuple[Any, Any]:
    try:
        model = transformers.AutoModelForCausalLM.from_pretrained(
            name, dtype=torch.float32, use_safetensors=True, **where
        )
        return transformers.AutoTokenizer.from_pretrained(name, **where), model
    except (OSError, ValueError) as error:
        raise UnavailableError(f"Cannot load the model {name}: {error}") from error
