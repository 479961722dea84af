"""Table 2: the paper's clusters, ours and as published."""

import pandas as pd

from brittlemap import published
from brittlemap.core.phrasing import p_value
from brittlemap.modes.sentences import sentences
from brittlemap.report.table import Table
from brittlemap.report.words import paragraphs
from brittlemap.stats.fisher import fisher, highlighted


def table2(clusters: pd.DataFrame, traces: pd.DataFrame, caveat: str = "") -> Table:
    """The most extreme of the `clusters`, which have their labels and `judge_clusters`' tests."""
    columns = ["cluster_id", "correctness", "sentences", "problems", "label", "p", "p_two_sided"]
    data = highlighted(clusters)[[*columns, "side", "starred"]]
    right = traces["correct"].sum()
    facts = {"clusters": clusters, "sides": list(data["side"]), "caveat": caveat}
    facts["sentences"] = len(sentences(traces))
    notes = paragraphs(
        "tables/clusters", "table2", right=right, failed=len(traces) - right, **facts
    )
    title = "Table 2. Robust and brittle clusters, by the paper's method"
    return Table("table2", title, data, _cluster_rows(data), notes)


def table2_published() -> Table:
    """The paper's own rows, with the p-values that its counts give."""
    base = published.CORRECT / (published.CORRECT + published.FAILED)
    rows = [
        (cluster, right / size, size, label, "robust" if right / size > base else "brittle", True)
        + fisher(right, size - right, published.CORRECT, published.FAILED)
        for cluster, right, size, label in published.CLUSTERS
    ]
    columns = "cluster_id correctness sentences label side starred p p_two_sided"
    data = pd.DataFrame(rows, columns=columns.split())
    notes = paragraphs(
        "tables/clusters", "table2_published", set_up=published.SET_UP, baseline=base
    )
    title = "The paper's Table 2, as published"
    return Table("table2_published", title, data, _cluster_rows(data), notes)


def _cluster_rows(data: pd.DataFrame) -> pd.DataFrame:
    rates = data["correctness"].map("{:.1%}".format)
    columns = {
        "Cluster": data["cluster_id"],
        "Side": data["side"],
        "Correct": rates.mask(data["starred"], rates.map("{}*".format)),
        "Sentences": data["sentences"],
        **({"Problems": data["problems"]} if "problems" in data else {}),
        "Label": data["label"],
        "p": data["p"].map(p_value),
        "Two-sided p": data["p_two_sided"].map(p_value),
    }
    return pd.DataFrame(columns)
