"""Cases of the analyst, diagnosed as a user's traces would be."""

from dataclasses import asdict

import pandas as pd

import brittlemap as bm
from brittlemap.core.cases import Diagnosis


def diagnosed(cases):
    traces = pd.DataFrame(map(asdict, cases)).assign(status="wrong")
    found = bm.diagnose(traces)[["step", "category", "explanation", "confidence"]]
    return [Diagnosis(*row) for row in found.to_numpy(object, na_value=None)]
