"""What a model's traces say of problems that it has not seen, from question and solution alone."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike
from scipy import sparse
from scipy.special import logsumexp
from sklearn.feature_extraction.text import CountVectorizer, TfidfTransformer, TfidfVectorizer
from sklearn.linear_model import LogisticRegression
from sklearn.preprocessing import StandardScaler, normalize
from sklearn.utils.extmath import randomized_svd

from brittlemap.account.mistakes import mistakes, mistakes_of
from brittlemap.core.columns import KEY, Cause
from brittlemap.core.errors import BrittlemapError
from brittlemap.core.frames import checked
from brittlemap.core.matrices import incidence
from brittlemap.core.messages import warn
from brittlemap.core.runs import Run, open_run
from brittlemap.modes.map import ModeMap, find_modes
from brittlemap.modes.wording import stem
from brittlemap.repair.copies import phrases, plain
from brittlemap.repair.examples import without_notes
from brittlemap.stats.findings import findings as reported
from brittlemap.stats.judge import judge
from brittlemap.stats.units import by_plan
from brittlemap.traces.files import Input
from brittlemap.traces.load import load_traces

FEWEST_FAILURES = 5
TEXTS = ["question", "reference"]
SIZE = 0.5  # the scale of a standard deviation of length, beside the wording's unit vector
# The scales of the evidence for failure. The smaller, the more its coefficients are shrunk.
WORDING, MODE, FINDING = 0.5, 0.1, 2.0
KINDS, FEWEST_MEMBERS = 10, 5  # weak kinds that are sought, and evaluated problems in one
LOSSES = np.linspace(0.2, 0.95, 6)  # the shares of its problems that a weak kind may lose
FAMILY = (3, 6, 12)  # words
RAREST, COMMONEST = 0.0015, 0.15  # the shares of the questions that a word of a family is in
LEAST_LOSS = 0.05  # that counts. Chance alone gives most problems a little.


class Assessment(NamedTuple):
    """A row a problem."""

    belongs: np.ndarray  # a column a finding
    risk: np.ndarray  # the predicted chance of failure
    excess: np.ndarray  # the chance of a failure that is owed to its kind, and not to its length
    wording: sparse.csr_array  # unit vectors, of those phrases that recur in the run


@dataclass(frozen=True)
class Weakness:
    """Graded traces, the findings to repair (mode_id, kind, label), and the modes' members."""

    traces: pd.DataFrame  # in which a slip that a calculator would mend counts as correct
    findings: pd.DataFrame
    members: pd.DataFrame  # mode_id, model, trace_id
    modes: ModeMap | None = None
    named: bool = False  # the user chose the findings, so no other weakness goes before them

    def assess(self, problems: pd.DataFrame) -> Assessment:
        traces = self._judged()
        both = pd.concat([traces, problems], ignore_index=True)[TEXTS].fillna("")
        known, new = slice(len(traces)), slice(len(traces), None)
        wording, sizes = _features(both, known)
        described = sparse.csr_array(sparse.hstack([wording, sizes]))
        evidence, placed = [WORDING * described], sparse.csr_array((len(both), 0))

        # The map places problems in the findings of the problem. The others are predicted.
        ids = self.findings["mode_id"].to_numpy()
        exact = (self.findings["kind"] == "problem").to_numpy() & (self.modes is not None)
        belongs = np.zeros((len(problems), len(ids)), dtype=bool)
        if self.modes is not None:
            placed = self.modes.place_problems(both, quiet=True)
            belongs[:, exact] = placed[new][:, ids[exact]].toarray()
            evidence += [MODE * placed, FINDING * placed[:, ids[exact]]]
            placed = placed[:, np.flatnonzero(self.modes.table["measure"] != "length")]
        keys = pd.MultiIndex.from_frame(traces[KEY])
        for column in np.flatnonzero(~exact):
            members = self.members.loc[self.members["mode_id"] == ids[column], KEY]
            inside = keys.isin(pd.MultiIndex.from_frame(members))
            belongs[:, column] = _would_join(described[known], inside, described[new])

        features = sparse.csr_array(sparse.hstack(evidence))
        failed = ~traces["correct"].to_numpy(bool)
        risk = _chance(features[known], failed, features[new])
        # Many samples of one problem are no more evidence about its kind than one is.
        _, first, problem = np.unique(traces["problem_id"], return_index=True, return_inverse=True)
        rows = np.r_[first, len(traces) : len(both)]
        rates = np.bincount(problem, failed) / np.bincount(problem)
        by_length = _chance(WORDING * sizes[known], failed, WORDING * sizes[first])
        excess = _losses(both["question"][rows], placed[rows], rates, by_length)
        return Assessment(belongs, risk, excess, normalize(wording[new]))

    def is_weak(self, problems: pd.DataFrame) -> np.ndarray:
        """Which problems belong to a finding; if there is none, the third likeliest to fail."""
        belongs, risk, *_ = self.assess(problems)
        return belongs.sum(axis=1) > 0 if len(self.findings) else risk > np.quantile(risk, 2 / 3)

    def _judged(self) -> pd.DataFrame:
        """More examples of reasoning do not mend a reply that was cut off or misread."""
        traces = self.traces[self.traces["correct"] | (self.traces["cause"] == Cause.REASONING)]
        right = int(traces["correct"].sum())
        if min(right, len(traces) - right) < FEWEST_FAILURES:
            raise BrittlemapError(
                f"The run has {right:,} correct traces and {len(traces) - right:,} that fail in "
                f"their reasoning. Choosing problems needs at least {FEWEST_FAILURES} of each: "
                f"evaluate on more problems, or {'harder' if right else 'easier'} ones."
            )
        return traces.sort_values(KEY)


def weakness_of(
    run: Run | Input,
    findings: int | Sequence[int] = (),
    model: str | None = None,
    modes: ModeMap | None = None,
    seed: int = 0,
) -> tuple[Weakness, pd.DataFrame]:
    """What to repair, and all that the run evaluated, also where it has no grade or reply."""
    if isinstance(run, pd.DataFrame):
        traces = run if {"steps", "correct"} <= set(run.columns) else load_traces(run)
        left_out = pd.DataFrame(traces.attrs.get("rejected"))
        traces = checked(traces, "question", "correct")
        modes, found = modes or find_modes(traces, seed=seed), mistakes(traces)
        verdicts, members = judge(traces, modes, mistakes=found, seed=seed), modes.apply(traces)
    else:
        if not isinstance(run, Run) and not Path(run).expanduser().is_dir():
            raise BrittlemapError(
                f"{run} is not a run folder. Make one with `brittlemap run LOG --out DIR --quick`."
            )
        run = run if isinstance(run, Run) else open_run(Path(run))
        traces, verdicts, members = checked(run["traces"]), run["modes"], run["members"]
        modes = ModeMap.load(run.folder) if run.has("map/map.json") else None
        found = mistakes_of(run)
        left_out = run["rejected"] if "rejected" in run else pd.DataFrame()
    traces = by_plan(traces, found)
    models = sorted(traces["model"].unique())
    if model is not None and model not in models:
        raise BrittlemapError(f"The run has no model '{model}'. It has: {', '.join(models)}.")
    if model is None and len(models) > 1:
        warn(f"Choosing for the run's {len(models)} models together. --model names one.")
    own = models if model is None else [model]
    wanted = _wanted(verdicts[verdicts["model"].isin(own)], findings)
    named = np.size(findings) > 0
    evaluated = pd.concat([traces, left_out], ignore_index=True)[["question", "gold"]].fillna("")
    weakness = Weakness(traces[traces["model"].isin(own)], wanted, members, modes, named)
    return weakness, evaluated[evaluated["question"] != ""]


def _wanted(verdicts: pd.DataFrame, findings: int | Sequence[int]) -> pd.DataFrame:
    brittle = reported(verdicts).query("verdict == 'brittle'").drop_duplicates("mode_id")
    if not (ids := pd.Series(findings, dtype=object).tolist()):
        return brittle
    if unknown := [name for name in ids if name not in set(verdicts["mode_id"])]:
        listed = "; ".join(f"{row.mode_id} ({row.label})" for row in brittle.head(10).itertuples())
        raise BrittlemapError(
            f"The run has no mode {unknown[0]!r}. Its brittle findings: {listed or 'none'}. "
            "table3.csv and modes.parquet give each mode's mode_id."
        )
    worst_first = verdicts.sort_values(["correct_rate", "mode_id"]).drop_duplicates("mode_id")
    named = worst_first[worst_first["mode_id"].isin(ids)]
    for row in named[named["verdict"] != "brittle"].itertuples():
        warn(f"Mode {row.mode_id} ({row.label}) is {row.verdict}, not brittle.")
    return named


def _features(problems: pd.DataFrame, known: slice) -> tuple[sparse.csr_array, np.ndarray]:
    """Wording and sizes, scaled on the `known` rows. Solutions count only if those have them."""
    solved = (problems["reference"][known] != "").mean() > 0.5
    wordings, scaled = [], []
    for name in TEXTS if solved else ["question"]:
        texts = problems[name].map(without_notes).map(plain)
        there = (texts != "").to_numpy()
        counted = (r"\S+", r"\d[\d.]*", r"[-+*/^=]")
        sizes = np.log1p(np.column_stack([texts.str.count(pattern) for pattern in counted]))
        scaler = StandardScaler().fit(sizes[known][there[known]])
        wording = TfidfVectorizer(analyzer=phrases, min_df=3, sublinear_tf=True)
        wordings.append(wording.fit(texts[known]).transform(texts))
        scaled.append(SIZE * scaler.transform(sizes).clip(-4, 4) * there[:, None])
    return sparse.csr_array(sparse.hstack(wordings)), np.hstack(scaled)


def _losses(
    questions: pd.Series, modes: sparse.sparray, failed: np.ndarray, expected: np.ndarray
) -> np.ndarray:
    """For each new problem, the chance that its kind makes it fail beyond its length.

    A kind is a mode, a word, or a family of words.

    The rows are the evaluated problems, and then the new ones. A regression would shrink a rare
    weakness away, so each candidate is weighed by its posterior chance of being weak, and then the
    next is sought in what is left: a sum of single effects, in which an nth has odds of 1 to n.
    """
    known, spared = len(failed), np.ones(len(questions))
    stems = ([stem(w) for w in plain(text).split() if not w[0].isdigit()] for text in questions)
    counter = CountVectorizer(analyzer=lambda found: ["", *found], binary=True, min_df=2)
    words = sparse.csr_array(counter.fit_transform(stems))
    words = words[:, (words.mean(axis=0) >= RAREST) | (words[:known].sum(axis=0) >= FEWEST_MEMBERS)]
    cues = sparse.hstack([modes, words], format="csr", dtype=np.float32)
    singles = sparse.eye_array(cues.shape[1], format="csc")
    families = singles[:, modes.shape[1] :] @ _families(words, known)
    kinds = sparse.hstack([singles, families], format="csc")  # each holds any of its cues
    sort = np.repeat([0, 1, 2], [modes.shape[1], words.shape[1], families.shape[1]])
    inside = sparse.csc_array(cues[:known] @ kinds > 0)
    apt = (inside.sum(axis=0) >= FEWEST_MEMBERS) & (inside.sum(axis=0) <= known / 2)
    kinds, inside, sort = kinds[:, apt], inside[:, apt], sort[apt]
    rivals = np.bincount(sort)[sort] * len(set(sort)) * len(LOSSES)  # each sort is as likely
    for nth in range(1, KINDS + 1) if apt.any() else ():
        usual = 1 - (1 - expected) * spared[:known]
        gains = failed[:, None] * np.log1p(np.outer(1 / usual - 1, LOSSES))
        gains += np.outer(1 - failed, np.log1p(-LOSSES))
        odds = inside.T @ gains - np.log(rivals * nth)[:, None]
        loss = np.exp(odds - np.logaddexp(logsumexp(odds), 0)) @ LOSSES
        spared *= 1 - (cues @ kinds[:, loss > 1e-4] > 0) @ loss[loss > 1e-4]
    lost = 1 - spared[known:]
    return lost * (lost >= LEAST_LOSS)


def _families(words: sparse.csr_array, known: int) -> sparse.csr_array:
    """Words by families: an evaluated word, and those that keep most nearly its company.

    They reach kinds that are too rare for a topic of the map, because the pool's questions help
    to tell that "Monday" goes with "Tuesday". No outcome has a part.
    """
    seen = words[:known].sum(axis=0)
    apt = np.flatnonzero((seen > 0) & (seen < COMMONEST * known))
    if not len(seeds := np.flatnonzero(seen[apt] >= 3)):
        return incidence([], [], (words.shape[1], 0))
    sample = TfidfTransformer().fit_transform(words[:: words.shape[0] // 20_000 + 1])
    company = normalize(randomized_svd(sample, 60, random_state=0)[2].T[apt])
    nearest = apt[np.argsort(-company[seeds] @ company.T, axis=1, kind="stable")]
    members, shape = (nearest[:, :size] for size in FAMILY), (words.shape[1], len(seeds))
    return sparse.hstack(
        [incidence(m.ravel(), np.indices(m.shape)[0].ravel(), shape) for m in members]
    )


def _chance(known: ArrayLike, failed: np.ndarray, new: ArrayLike) -> np.ndarray:
    return LogisticRegression(max_iter=300).fit(known, failed).predict_proba(new)[:, 1]


def _would_join(known: sparse.csr_array, inside: np.ndarray, new: sparse.csr_array) -> np.ndarray:
    """A mode of the trace is not in the problem, so predict which problems would bring it out."""
    if inside.all() or not inside.any():
        return np.full(new.shape[0], inside.any())
    model = LogisticRegression(C=3, class_weight="balanced", max_iter=300)
    return model.fit(known, inside).predict(new)
