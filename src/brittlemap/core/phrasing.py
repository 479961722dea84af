"""Numbers and names as readers see them."""

import pandas as pd

DASH = "–"


def percent(share: float | None, digits: int = 1) -> str:
    return DASH if share is None or pd.isna(share) else f"{share:.{digits}%}"


def number(value: float | None, digits: int = 2) -> str:
    return DASH if value is None or pd.isna(value) else f"{value:,.{digits}f}"


def p_value(p: float) -> str:
    if pd.isna(p):
        return DASH
    return f"{p:.2f}" if p >= 0.1 else f"{p:.3f}" if p >= 0.001 else f"{p:.0e}".replace("e-0", "e-")


def p_bound(p: float, floor: float) -> str:
    """A p-value that is the least that the permutations can give is only an upper bound."""
    return f"≤ {p_value(p)}" if p <= floor * 1.001 else p_value(p)


def intervals(table: pd.DataFrame, *columns: str, digits: int = 1) -> list[str]:
    """Cells such as "52.1% (43–61)", from the columns of a rate and its two bounds."""
    return [
        DASH if pd.isna(rate) else f"{rate:.{digits}%} ({100 * low:.0f}–{100 * high:.0f})"
        for rate, low, high in table[list(columns)].to_numpy(float)
    ]


def plural(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'' if count == 1 else 's'}"


def who(model: str) -> str:
    """A model as the subject of a sentence."""
    return "The model" if model == "unnamed" else model


def clipped(text: str, width: int) -> str:
    text = " ".join(text.split())
    return text if len(text) <= width else text[: width - 1].rstrip() + "…"
