"""Made-up traces and modes, so that the truth of a verdict or of a check is known."""

from dataclasses import dataclass
from types import SimpleNamespace

import numpy as np
import pandas as pd
from scipy import sparse
from scipy.special import expit, logit

import brittlemap as bm
from brittlemap.modes.sentences import trace_rows
from brittlemap.stats.check.change import NONE_SHOWN, Change
from brittlemap.stats.units import Units


class GivenMap(bm.ModeMap):
    """A map whose modes are given by name: a mask over the traces, or a word of the sentences."""

    def __init__(self, modes, **columns):
        self.modes = list(modes.values())
        table = {"mode_id": range(len(modes)), "label": list(modes), "parent_id": None}
        self.table = pd.DataFrame(table | {"kind": "notation", "measure": "presence"} | columns)
        self.table["is_leaf"] = True

    def place(self, traces, quiet=False):
        sentences = bm.sentences(traces)
        row = trace_rows(sentences, traces)
        holds = np.zeros((len(sentences), len(self.modes)), bool)
        members = np.zeros((len(traces), len(self.modes)), bool)
        for at, mode in enumerate(self.modes):
            if isinstance(mode, str):
                holds[:, at] = sentences["text"].str.contains(mode)
                members[row[holds[:, at]], at] = True
            else:
                members[:, at] = mode
        matrices = {"holds": sparse.csc_array(holds), "members": sparse.csr_array(members)}
        return SimpleNamespace(sentences=sentences, misfits=~holds.any(axis=1), **matrices)


def traces_of(failed, length=None, **columns):
    """`length` is the standardised logarithm of each question's length."""
    if length is not None:
        columns["question"] = ["?" * int(size) for size in np.exp(6 + 0.5 * length)]
    each = [f"{row:05}" for row in range(len(failed))]
    return pd.DataFrame(
        {"correct": ~np.asarray(failed), "trace_id": each, "problem_id": each} | columns
    )


def members_of(traces, masks):
    """A run's table `members`, from traces by modes."""
    row, mode = np.nonzero(masks)
    return traces.iloc[row][["model", "trace_id"]].assign(mode_id=mode)


@dataclass
class World:
    """Mode 0 holds the first `weak` problems. Even modes belong to the problem. Odd ones are
    symptoms: a trace that fails is four times as likely to be in one."""

    problems: int = 300
    modes: int = 100
    weak: int = 60
    group_size: int = 1
    seed: int = 0

    def __post_init__(self):
        self.rng = rng = np.random.default_rng(self.seed)
        self.group = np.arange(self.problems) // self.group_size
        self.share = np.exp(rng.uniform(np.log(0.02), np.log(0.25), self.modes))
        self.kinds = rng.random((self.problems, self.modes)) < self.share
        self.kinds[:, 0] = np.arange(self.problems) < self.weak
        self.ease = rng.normal(0, 1.5, self.problems)[self.group] + rng.normal(0, 1, self.problems)

    def chances(self, weak=0.5, rest=0.8):
        """Each problem's chance of a right answer, with these means inside and outside mode 0."""
        chance = np.empty(self.problems)
        for rows, mean in ((self.kinds[:, 0], weak), (~self.kinds[:, 0], rest)):
            level = logit(mean)
            for _ in range(20):
                level += logit(mean) - logit(expit(level + self.ease[rows]).mean())
            chance[rows] = expit(level + self.ease[rows])
        return chance

    def draw(self, chance, samples=1, symptoms=True):
        problem = np.repeat(np.arange(self.problems), samples)
        correct = self.rng.random(len(problem)) < chance[problem]
        members = self.kinds[problem]
        odds = self.share[1::2] * np.where(correct, 0.5, 2)[:, None] * symptoms
        members[:, 1::2] = self.rng.random(odds.shape) < odds
        traces = pd.DataFrame({"problem_id": problem, "group": self.group[problem]})
        cause = np.where(correct, "", "reasoning")
        return traces.assign(correct=correct, cause=cause, steps=[["A."]] * len(problem)), members


def change(before, after, permutations=999, seed=0):
    traces = pd.concat([before[0], after[0]], ignore_index=True)
    members = sparse.vstack([sparse.csr_array(log[1]) for log in (before, after)], format="csr")
    pair = Units.of(traces.assign(after=traces.index >= len(before[0])), members)
    return Change(pair, permutations, seed)


def sets(found):
    """Every mode is taken as a finding, so that no claim goes unlisted."""
    everything = np.full(found.pair.members.shape[1], True)
    return found.sets(everything, ~everything)


def claims_any(found, marks=None):
    """Without `marks` (traces by mistakes), some modes stand for them, in failures alone."""
    changes = {found.overall["change"], *sets(found)["change"]}
    if marks is None:
        marks = found.pair.members[:, :40] * found.pair.failed[:, None]
    moved = (table["moved"].any() for table in (found.mistakes(marks), found.style()))
    return changes != {NONE_SHOWN} or any(moved)
