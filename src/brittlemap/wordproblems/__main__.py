"""`python -m brittlemap.wordproblems` writes the problems to stdout as JSON Lines."""

import argparse
import json

from brittlemap.wordproblems import word_problems

parser = argparse.ArgumentParser(prog="python -m brittlemap.wordproblems", description=__doc__)
parser.add_argument("--per-template", type=int, default=5, help="problems a skill and story")
parser.add_argument("--seed", type=int, default=0)
options = parser.parse_args()
try:
    for row in word_problems(options.per_template, options.seed):
        print(json.dumps(row))
except ValueError as error:
    parser.error(str(error))
