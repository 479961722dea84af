"""The settings of the repair experiment: a study's `[repair]` section."""

from pathlib import Path
from typing import Any

from pydantic import BaseModel, ConfigDict, Field


class Recipe(BaseModel):
    model_config = ConfigDict(extra="forbid", strict=True)

    recording: str = ""  # a folder of recorded results; without one, the model is trained
    model: str = "HuggingFaceTB/SmolLM2-135M-Instruct"  # with safetensors weights
    pool: str = ""  # your own solved problems; a planted gap needs their `skill` column
    pool_config: str | None = None
    pool_split: str | None = None

    warm_size: int = Field(default=300, ge=0)  # examples that teach the form of a solution
    diagnosis_size: int = Field(default=600, ge=1)
    pool_size: int = Field(default=3000, ge=1)
    size: int = Field(default=240, ge=1)  # examples in each arm
    test_size: int = Field(default=300, ge=1)
    rephrased_size: int = Field(default=0, ge=0)  # test problems in an unseen phrasing
    missing_skills: int = Field(default=3, ge=0)  # left out of the warm start
    rare_share: float = Field(default=0.01, ge=0, le=1)  # a missing skill's share of the pool

    seeds: int = Field(default=3, ge=2)
    replay: float = Field(default=0.65, ge=0, le=1)
    warm_rate: float = Field(default=1e-3, gt=0)  # the warm start's learning rate
    rate: float = Field(default=2.5e-4, gt=0)  # the arms' learning rate
    rank: int = Field(default=16, ge=1)  # of LoRA
    batch_size: int = Field(default=4, ge=1)
    max_tokens: int | None = Field(default=None, ge=1)  # by default, as the pool's solutions need

    def recorded(self) -> dict[str, Any]:
        """The settings as a recording keeps them: of an absolute path, only its last part."""
        paths = {name: Path(getattr(self, name)) for name in ("model", "pool")}
        names = {name: path.name for name, path in paths.items() if path.is_absolute()}
        return self.model_dump(exclude={"recording"}) | names
