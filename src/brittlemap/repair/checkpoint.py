"""Checkpoints that keep their adapters and replies on disk, so that stopped work resumes."""

from __future__ import annotations

import json
from dataclasses import dataclass, replace
from pathlib import Path
from typing import TYPE_CHECKING

import pandas as pd

from brittlemap.core.errors import BrittlemapError
from brittlemap.core.files import home, text_hash
from brittlemap.core.messages import progress
from brittlemap.core.output import Output, settle
from brittlemap.core.recipe import Recipe
from brittlemap.repair.calculator import would_change

if TYPE_CHECKING:
    from brittlemap.repair.tuning import Network

ADAPTER = ("adapter_config.json", "adapter_model.safetensors")
LOSSES = "losses.json"


@dataclass(frozen=True)
class Checkpoint:
    """A recipe's model, and the adapters trained on it. A file is named by all that it rests on."""

    recipe: Recipe
    solutions: tuple[str, ...] = ()  # of the pool, which show how long a reply may need to be
    adapters: tuple[Path, ...] = ()

    def tuned(self, problems: pd.DataFrame, rate: float, seed: int) -> Checkpoint:
        """This checkpoint after one pass over the problems' solutions."""
        examples = list(zip(problems["question"], problems["reference"], strict=True))
        if not examples:
            return self
        settings = rate, self.recipe.rank, self.recipe.batch_size, seed
        folder = self._place("adapter", examples, *settings)
        settle(folder)
        if not (folder / LOSSES).is_file():
            with Output(folder, "repair", overwrite=True) as output:
                for name in ADAPTER:  # PEFT writes these, into the output's scratch folder
                    output.path(name)
                losses = self._network().train(examples, output.scratch, *settings)
                output.path(LOSSES).write_text(json.dumps(losses))
        return replace(self, adapters=(*self.adapters, folder))

    def solve(self, problems: pd.DataFrame, name: str, calculator: bool = False) -> pd.DataFrame:
        """Each problem with its `response` and `finish_reason`. `name` is added to the model's."""
        replies = self._replies(list(problems["question"]), False)
        if calculator:
            slips = [q for q in problems["question"] if would_change(replies[q]["response"])]
            replies |= self._replies(slips, True)
        solved = problems.merge(pd.DataFrame(replies.values()), on="question", how="left")
        return solved.assign(model=f"{Path(self.recipe.model).name} ({name})")

    def _replies(self, questions: list[str], calculator: bool) -> dict[str, dict[str, str]]:
        limit = self.recipe.max_tokens or self.solutions
        stored = self._place("replies", limit, calculator).with_suffix(".json")
        replies = json.loads(stored.read_bytes()) if stored.is_file() else {}
        if missing := [question for question in questions if question not in replies]:
            network = self._network()
            max_tokens = self.recipe.max_tokens or network.longest(self.solutions)
            output = Output(stored.parent, f"repair {stored.name}", overwrite=True)
            with output, progress("Solving", len(missing), "problem") as bar:
                for batch in network.solve(missing, max_tokens, calculator):
                    replies |= {reply["question"]: reply for reply in batch}
                    output.path(stored.name).write_text(json.dumps(replies))
                    output.commit()
                    bar.update(len(batch))
        return replies

    def _place(self, kind: str, *inputs: object) -> Path:
        origin = json.dumps([self.recipe.model, [path.name for path in self.adapters], inputs])
        return home() / "cache" / "repair" / f"{kind}-{text_hash(origin)[:16]}"

    def _network(self) -> Network:
        try:
            from brittlemap.repair.tuning import Network
        except ImportError as error:
            raise BrittlemapError(
                f"Fine-tuning needs PyTorch, transformers and PEFT ({error}). Use `make repair`, "
                "or install brittlemap[repair]."
            ) from error
        return Network(self.recipe.model, self.adapters)
