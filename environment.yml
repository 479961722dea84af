# From the top of the checkout: conda env create -f environment.yml (or mamba, or micromamba).
# The dependencies are listed once, in pyproject.toml, and pinned in requirements.lock.
name: brittlemap
channels:
  - conda-forge
dependencies:
  - python=3.11
  - pip
  - pip:
      - --constraint requirements.lock
      - --editable .[dev]
