"""Fit the ranker's weights to the labelled solutions, and measure it on problems left out."""

import json
from collections.abc import Sequence
from contextlib import nullcontext
from itertools import product
from pathlib import Path

import numpy as np
from scipy.optimize import minimize
from scipy.special import expit
from sklearn.feature_extraction import DictVectorizer

from brittlemap.core.cases import Case, Diagnosis
from brittlemap.core.files import write_text
from brittlemap.core.messages import progress
from brittlemap.core.output import Output
from brittlemap.diagnosis.checked import check
from brittlemap.diagnosis.labelled import FOLDS, Labelled, error_free_solutions, labelled_sets
from brittlemap.diagnosis.local import ranker
from brittlemap.diagnosis.local.analyst import decide, examine
from brittlemap.diagnosis.scoring import ACCURACY, FORMAT_VERSION, HELD_OUT, Report, score

PENALTY = 5.0  # on the squared weights


class Trainer:
    """Fits weights to any part of some solutions, which it examines only once."""

    def __init__(self, solutions: Sequence[Labelled], given: str) -> None:
        self.examined = {one: examine(one.given(given)) for one in solutions}
        rows, wrong, sound, self.problems = [], [], [], []
        for one, found in self.examined.items():
            if isinstance(found, Diagnosis) or ranker.given(found.evidence) != given:
                continue
            # A statement before the labelled step is sound. Of one after it, nothing is known.
            steps = np.array([statement.step for statement in found.evidence.statements])
            hits = steps[:, None] == one.steps
            wrong += list((hits / hits.sum(axis=0).clip(1)).mean(axis=1))
            sound += list((steps[:, None] < one.steps).mean(axis=1))
            rows += found.features
            self.problems += [one.problem] * len(steps)
        vectoriser = DictVectorizer()
        self.matrix = vectoriser.fit_transform(rows)
        self.names: list[str] = vectoriser.feature_names_
        self.labels = np.array([wrong, sound])

    def fit(self, left_out: Sequence[Labelled] = ()) -> ranker.Weights:
        """Maximise the penalised likelihood of the labels, on all other problems."""
        unseen = {one.problem for one in left_out}
        wrong, sound = self.labels * [problem not in unseen for problem in self.problems]

        def loss(weights: np.ndarray) -> tuple[float, np.ndarray]:
            scores = self.matrix @ weights
            value = (wrong + sound) @ np.logaddexp(0, scores) - wrong @ scores
            slope = self.matrix.T @ ((wrong + sound) * expit(scores) - wrong)
            return value + PENALTY * weights @ weights / 2, slope + PENALTY * weights

        start = np.zeros(len(self.names))
        best = minimize(loss, start, jac=True, method="L-BFGS-B", options={"ftol": 1e-12}).x
        pairs = zip(self.names, best.round(3).tolist(), strict=True)
        return {name: weight for name, weight in pairs if weight}


def fit_and_measure() -> tuple[dict[str, ranker.Weights], Report]:
    """Weights fitted to every label, and the accuracy of weights that never saw the problem."""
    sets = labelled_sets()
    everything = [one for solutions in sets.values() for one in solutions]
    trainers = {}
    with progress("Fitting the analyst", len(ranker.GIVEN), "ranker") as bar:
        for given in ranker.GIVEN:
            trainers[given] = Trainer(everything, given)
            bar.update()

    def fit(left_out: list[Labelled]) -> dict[str, ranker.Weights]:
        return {given: trainer.fit(left_out) for given, trainer in trainers.items()}

    by_fold = [fit([one for one in everything if one.fold == fold]) for fold in range(FOLDS)]
    without_held_out = fit([one for one in everything if one.held_out])
    scores = []
    for given, source in product(ranker.GIVEN, sets):
        own = [(one, trainers[given].examined[one]) for one in sets[source]]
        crossed = [(one, decide(found, by_fold[one.fold])) for one, found in own]
        held = [(one, decide(found, without_held_out)) for one, found in own if one.held_out]
        scores.append(score(crossed, source, given, "cross-validated"))
        scores.append(score(held, source, given, HELD_OUT))
    return fit([]), {"format_version": FORMAT_VERSION, "scores": scores, "false_alarms": _alarms()}


def _alarms() -> dict[str, int]:
    """How many of MR-GSM8K's error-free solutions are said to hold a false calculation."""
    solutions = error_free_solutions()
    flagged = sum(bool(check(Case("", steps)).slips) for steps in solutions)
    return {"flagged": flagged, "solutions": len(solutions)}


def refit(folder: Path | None) -> Report:
    """Write the weights and their accuracy to a user's folder, or else over the package's own."""
    names = [ranker.WEIGHTS.name, ACCURACY.name]
    with Output(folder, "fit-analyst", names) if folder else nullcontext() as output:
        weights, report = fit_and_measure()
        stored = {"format_version": FORMAT_VERSION, "weights": weights}
        for name, content in zip(names, (stored, report), strict=True):
            path = output.path(name) if output else ACCURACY.with_name(name)
            write_text(path, json.dumps(content, indent=1) + "\n")
    return report
