"""What each row of an account is called, and what mends it. The words are in catalogue.toml."""

import tomllib
from importlib import resources

import pandas as pd

UNEXPLAINED = "unexplained"
SLIP = "slip"

_TEXT = resources.files(__package__).joinpath("catalogue.toml").read_text(encoding="utf-8")
CATALOGUE = pd.DataFrame.from_dict(tomllib.loads(_TEXT), orient="index")  # by precedence
