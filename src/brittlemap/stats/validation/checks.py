"""False alarms, planted weaknesses, replication and stability."""

from collections.abc import Callable, Iterable, Sequence

import numpy as np
import pandas as pd
from scipy import optimize, sparse, special
from threadpoolctl import threadpool_limits

from brittlemap.core.messages import progress
from brittlemap.modes.members import membership, own_members
from brittlemap.modes.sentences import corpus_of, matching, trace_rows
from brittlemap.modes.shares import find_shares
from brittlemap.modes.story import Corpus
from brittlemap.modes.tree import build_tree, fewest_problems
from brittlemap.stats import verdicts
from brittlemap.stats.permutation import ALPHA, permutations, scores
from brittlemap.stats.units import Units
from brittlemap.stats.validation.methods import PaperMethod, top_brittle
from brittlemap.stats.validation.plants import COVERAGE, Plant, planted_failures

LENGTH_SLOPE = 1.0  # log odds of failure for each standard deviation of log length
NULL_PERMUTATIONS = 39  # a test is as exactly 5% with these as with many, only less powerful
PLANT_DRAWS = 10
RESEEDS, SUBSAMPLES, SUBSAMPLE_SHARE = 3, 5, 0.8
STABLE = 0.6  # the least mean Jaccard index of a stable mode (Hennig, 2007, calls 0.5 dissolved)


def shuffled(units: Units, rng: np.random.Generator) -> np.ndarray:
    """Failures of the traces, after the units have exchanged their failure rates."""
    rate = next(permutations(units.failure, units.strata, 1, rng))[0]
    rank = pd.Series(rng.random(len(units.unit))).groupby(units.unit).rank().to_numpy()
    return (rank - 0.5 < (rate * np.bincount(units.unit))[units.unit]).astype(float)


def by_length(units: Units, measure: int, rng: np.random.Generator) -> np.ndarray:
    """Failures that depend on one measure of length alone, at the study's failure rate."""
    length = units.trace_lengths[:, measure]
    logit = LENGTH_SLOPE * (length - length.mean()) / max(length.std(), 1e-9)
    rate = np.clip(units.failed.mean(), 0.05, 0.95)
    shift = optimize.brentq(lambda x: special.expit(logit + x).mean() - rate, -50, 50)
    return (rng.random(len(length)) < special.expit(logit + shift)).astype(float)


def false_alarms(
    units: Units,
    paper: PaperMethod,
    draw: Callable[[], np.ndarray],
    count: int,
    rng: np.random.Generator,
    adjust: bool = False,
) -> pd.DataFrame:
    """For each of `count` draws of failures: the paper's stars, and the modes' verdicts."""
    rows = []
    # The matrices are small: a second thread gains little, and stalls on a busy machine.
    with threadpool_limits(1), progress("Simulating outcomes", count, "draw") as bar:
        for _ in range(count):
            null = units.with_outcomes(draw())
            clusters = paper.test(null.failed)
            if adjust:
                test = verdicts.length_test(null, NULL_PERMUTATIONS, rng)
            else:
                test = verdicts.plain_test(null, NULL_PERMUTATIONS, rng)
            flags = clusters["starred"], clusters["p_two_sided"] < ALPHA, test.p <= ALPHA
            rows.append([int(flag.sum()) for flag in flags])
            bar.update()
    return pd.DataFrame(rows, columns=["stars", "two_sided_stars", "verdicts"])


def f1(found: np.ndarray, truth: np.ndarray) -> float:
    return float(2 * (found & truth).sum() / max(found.sum() + truth.sum(), 1))


def planted(
    plants: Iterable[Plant],
    traces: pd.DataFrame,
    sentences: pd.DataFrame,
    rivals: dict[str, Units],
    paper: PaperMethod,
    rng: np.random.Generator,
    of_steps: np.ndarray | bool = True,
) -> pd.DataFrame:
    """Each method's mean F1 on each plant that covers 3 to 30% of these traces. A plant is a kind
    of step, so the modes name their top finding among those `of_steps`, as the report does."""
    rows = []
    for plant in plants:
        weak = matching(plant.pattern, traces, sentences)
        if not COVERAGE[0] <= weak.mean() <= COVERAGE[1]:
            continue
        for _ in range(PLANT_DRAWS):
            failed = planted_failures(weak, rng).astype(float)
            found = {
                name: top_brittle(rival.with_outcomes(failed), rng, name != "modes" or of_steps)
                for name, rival in rivals.items()
            }
            found["clusters"] = paper.top_brittle(failed)
            rows.append(
                [plant.name, plant.family, weak.mean(), *(f1(x, weak) for x in found.values())]
            )
    table = pd.DataFrame(rows, columns=["plant", "family", "coverage", *rivals, "clusters"])
    return table.groupby(["plant", "family"], sort=False, as_index=False).mean()


def replication(
    units: Units, paper: PaperMethod, seed: int, of_steps: np.ndarray | bool = True
) -> pd.DataFrame:
    """For each split: the top brittle set is chosen on one half, whether or not it has a verdict.
    Its lift is its failure rate on the other half, over that half's own. The paper's clusters are
    of steps, so the modes choose among those `of_steps`."""
    rows = []
    for half in verdicts.halves(units, verdicts.SPLITS, seed):
        score = scores(units.weights[half], units.failure[half], units.strata[half])
        mode = int(np.argmax(np.where(of_steps, score, -np.inf)))
        chosen = units.traces_in(mode), paper.top_brittle(units.failed, half[units.unit], False)
        base = _failure_within(units, ~half, np.ones(len(units.failed)))
        rows.append([mode, *(_failure_within(units, ~half, x) / (base or np.nan) for x in chosen)])
    return pd.DataFrame(rows, columns=["mode_id", "modes", "clusters"])


def _failure_within(units: Units, chosen: np.ndarray, traces: np.ndarray) -> float:
    """The failure rate of some traces, on the chosen units."""
    weight = traces * chosen[units.unit] / np.bincount(units.problem)[units.problem]
    return float(weight @ units.failed / weight.sum()) if weight.any() else np.nan


def stability(
    traces: pd.DataFrame,
    sentences: pd.DataFrame,
    reported: sparse.sparray,
    embed: Callable[[Sequence[str]], np.ndarray],
    settings: dict[str, int],
    seed: int,
    agreed: bool = True,
) -> pd.DataFrame:
    """The overlap of each column of `reported` (traces by modes) with its best match among the
    modes of steps, refitted with other seeds, and on subsamples of the problems.

    `agreed` says that `reported` holds the modes on which the models agree, not each trace's own.
    """
    rng = np.random.default_rng(seed)
    problem, distinct = pd.factorize(traces["problem_id"])
    row, best, corpus = trace_rows(sentences, traces), [], None
    shares = [1.0] * RESEEDS + [SUBSAMPLE_SHARE] * SUBSAMPLES if reported.shape[1] else []
    with progress("Refitting the modes", len(shares), "fit") as bar:
        for number, share in enumerate(shares, 1):
            kept = (rng.permutation(len(distinct)) < share * len(distinct))[problem]
            theirs = sentences[kept[row]]
            if corpus is None or share < 1:
                corpus = corpus_of(traces, theirs)
            holds = _refitted(corpus, embed, settings, seed + number)
            members = (membership if agreed else own_members)(traces[kept], theirs, holds)
            best.append(verdicts.overlaps(reported[np.flatnonzero(kept)], members).max(axis=1))
            bar.update()
    overlap = np.array(best).reshape(RESEEDS + SUBSAMPLES, reported.shape[1])
    table = pd.DataFrame(
        {"seeds": overlap[:RESEEDS].mean(axis=0), "subsamples": overlap[RESEEDS:].mean(axis=0)}
    )
    return table.assign(stable=table.min(axis=1) >= STABLE)


def _refitted(
    corpus: Corpus,
    embed: Callable[[Sequence[str]], np.ndarray],
    settings: dict[str, int],
    seed: int,
) -> sparse.csc_array:
    """Sentences by modes. No mode is named, which would take as long as the rest of the fit."""

    def unnamed(nodes: pd.DataFrame, _: object) -> pd.DataFrame:
        return nodes[["label"]].assign(nameable=True)

    tree = build_tree(corpus, embed, **settings, seed=seed, name=unnamed)
    least = fewest_problems(settings["min_problems"], corpus.n_problems)
    habits = find_shares(tree.nodes, tree.holds, corpus.trace, corpus.problem, least)
    much = [habits.read(tree.holds, corpus.trace)] if habits.cues else []
    return sparse.hstack([tree.holds, *much], format="csc")


def skill_recovery(
    skills: pd.Series, rivals: dict[str, sparse.csr_array], labels: pd.Series
) -> pd.DataFrame:
    """For each skill tag, the F1 of each method's best-matching set. No outcome is involved."""
    tags = pd.get_dummies(skills[skills != ""]).reindex(skills.index, fill_value=False)
    table = pd.DataFrame({"skill": tags.columns, "traces": tags.sum().to_numpy()})
    for name, members in rivals.items():
        jaccard = verdicts.overlaps(sparse.csr_array(tags.to_numpy(bool)), members)
        table[name] = (2 * jaccard / (1 + jaccard)).max(axis=1, initial=0)
        if name == "modes":
            table["label"] = labels.to_numpy()[jaccard.argmax(axis=1)]
    return table
