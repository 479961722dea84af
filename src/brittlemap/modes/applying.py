"""Apply a map to logs of any size, a piece at a time: here, or on a Dask cluster."""

import io
import json
import os
import sys
from collections import deque
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import redirect_stderr
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from brittlemap.core import files
from brittlemap.core.columns import KEY
from brittlemap.core.errors import BrittlemapError
from brittlemap.core.matrices import incidence
from brittlemap.core.messages import say, warn
from brittlemap.core.spreadsheet import csv_text
from brittlemap.modes import mapfiles
from brittlemap.modes.map import ModeMap, warn_of_unplaced
from brittlemap.modes.pieces import Piece, pieces_of
from brittlemap.modes.sentences import text_column, trace_rows
from brittlemap.traces.identity import UNNAMED
from brittlemap.traces.references import with_references

PIECE_BYTES = 4_000_000
JOB, PIECES, SUMMARY, REJECTED = "apply.json", "pieces", "modes.csv", "rejected.csv"
CONNECT_SECONDS = 20
Location = str | os.PathLike[str]


def apply_map(
    modes: ModeMap | Location,
    logs: Location | Sequence[Location],
    out: Location,
    *,
    scheduler: str | None = None,
    piece_bytes: int = PIECE_BYTES,
    columns: Mapping[str, str] | None = None,
    model: str | None = None,
    strict: bool = False,
    encoding: str | None = None,
    answer_kind: str | None = None,
) -> pd.DataFrame:
    """Write each trace's modes to Parquet files in `out`/pieces, and give a row for each model and
    mode: its traces, their share, and how many are correct. `modes` is a map or its folder.

    A piece that is already there is not read again, so the same call resumes. With `scheduler`,
    the address of a Dask scheduler, its workers place the pieces. The rest is as in `load_traces`.
    """
    modes = modes if isinstance(modes, ModeMap) else ModeMap.load(Path(modes))
    named = [logs] if isinstance(logs, str | os.PathLike) else logs
    paths = list(dict.fromkeys(Path(name).expanduser().resolve() for name in named))
    if not paths or (missing := next((path for path in paths if not path.is_file()), None)):
        raise BrittlemapError(f"{missing} is not a file." if paths else "Name at least one log.")
    folder = Path(out).expanduser()
    options = {
        "columns": dict(columns or {}),
        "model": model,
        "strict": strict,
        "answer_kind": answer_kind,
    }
    job = {"map": mapfiles.digest(modes.readers), "encoding": encoding, "piece_bytes": piece_bytes}
    _claim(folder, job | options, paths)
    wanted: list[Path] = []

    def target(piece: Piece) -> Path:
        place = f"{paths.index(Path(piece.file)):04}-{piece.number:06}"
        return folder / PIECES / f"piece-{place}-{piece.key}.parquet"

    def unplaced() -> Iterator[Piece]:
        for path in paths:
            for piece in pieces_of(path, piece_bytes, encoding):
                wanted.append(target(piece))
                if not wanted[-1].is_file():
                    yield piece

    bare = ModeMap(modes.table[["kind", "needs_reference"]], modes.readers)
    work = partial(_placed, options=options, names=_model_names(paths))
    done = 0
    run = partial(_on_dask, address=scheduler) if scheduler else _here
    for piece, table in run(work, bare, unplaced()):
        with files.atomic(target(piece)) as scratch:
            table.to_parquet(scratch, index=False)
        if (done := done + 1) % 10 == 0:
            say(f"Placed {done:,} pieces, up to row {piece.skipped:,} of {piece.file}")
    for stale in set((folder / PIECES).glob("piece-????-??????-*.parquet")) - set(wanted):
        stale.unlink()  # of a log that has changed since
    summary = _summary(modes.table, wanted, folder)
    summary.attrs |= {"pieces": len(wanted), "resumed": len(wanted) - done}
    return summary


def _claim(folder: Path, job: dict[str, Any], paths: list[Path]) -> None:
    """Take a folder that is new, or that holds this same job on these logs or the first of them."""
    logs = [str(path) for path in paths]
    if (folder / JOB).is_file():
        try:
            before = json.loads((folder / JOB).read_bytes())
            is_same = before["job"] == job and before["logs"] == logs[: len(before["logs"])]
        except (ValueError, KeyError, TypeError):
            is_same = False
        if not is_same and any((folder / PIECES).glob("*.parquet")):
            raise BrittlemapError(
                f"{folder} holds the pieces of another map, other logs or other options. "
                "Choose another folder. Further logs may be added after the first ones."
            )
    elif taken := [name for name in (PIECES, SUMMARY, REJECTED) if (folder / name).exists()]:
        raise BrittlemapError(
            f"{folder} already has a {taken[0]} of its own. Choose another folder."
        )
    for name in (SUMMARY, REJECTED):
        (folder / name).unlink(missing_ok=True)
    files.write_text(folder / JOB, json.dumps({"job": job, "logs": logs}, indent=1))


def _model_names(paths: list[Path]) -> dict[str, str]:
    """Several logs that name no model are a model each, as in `load_traces`."""
    stems = [path.stem for path in paths]
    names = {str(p): p.stem if stems.count(p.stem) == 1 else p.as_posix() for p in paths}
    return names if len(paths) > 1 else {}


def _placed(
    modes: ModeMap, piece: Piece, options: dict[str, Any], names: dict[str, str]
) -> pd.DataFrame:
    """A row for each trace of a piece."""
    traces, rejected = piece.read(**options)
    traces["model"] = traces["model"].replace(UNNAMED, names.get(piece.file, UNNAMED))
    lacking = 0
    if modes.table["needs_reference"].any():
        traces = with_references(traces)
        lacking = text_column(traces, "reference").count("")
    placed = ModeMap(modes.table, modes.readers).place(traces, quiet=True)  # no thread shares one
    placed.members.sort_indices()
    table = traces[[*KEY, "problem_id", "correct"]].assign(
        file=piece.file,
        piece=piece.number,
        sentences=np.bincount(trace_rows(placed.sentences, traces), minlength=len(traces)),
        mode_ids=np.split(placed.members.indices.astype(np.int32), placed.members.indptr[1:-1]),
    )
    table.attrs = {
        "unplaced": round(placed.unplaced * len(placed.sentences)),
        "without_reference": lacking,
        "rejected": rejected[["file", "line", "reason"]].to_numpy().tolist(),
    }
    return table


def _here(
    work: Callable[[ModeMap, Piece], pd.DataFrame], modes: ModeMap, pieces: Iterable[Piece]
) -> Iterator[tuple[Piece, pd.DataFrame]]:
    for piece in pieces:
        # How a file is read is said for its first piece only.
        with redirect_stderr(io.StringIO() if piece.number else sys.stderr):
            table = work(modes, piece)
        yield piece, table


def _on_dask(
    work: Callable[[ModeMap, Piece], pd.DataFrame],
    modes: ModeMap,
    pieces: Iterable[Piece],
    address: str,
) -> Iterator[tuple[Piece, pd.DataFrame]]:
    """Only two pieces for each of the cluster's threads are under way, so memory stays bounded."""
    try:
        import distributed
    except ImportError as error:
        raise BrittlemapError(
            "A scheduler needs Dask: pip install '.[dask]' in the checkout."
        ) from error
    try:
        client = distributed.Client(address, timeout=CONNECT_SECONDS, set_as_default=False)
    except (OSError, ValueError) as error:
        raise BrittlemapError(f"No Dask scheduler answers at {address} ({error}).") from error
    with client:
        if not client.nthreads():
            say(f"Waiting for the scheduler at {address} to have a worker")
        # As a task, which Dask runs again if its worker dies. Scattered data would be lost.
        shared = client.submit(ModeMap, modes.table, modes.readers, pure=False)
        pending: deque[tuple[Piece, Any]] = deque()
        try:
            for piece in pieces:
                pending.append((piece, client.submit(work, shared, piece, pure=False)))
                while len(pending) > 2 * max(sum(client.nthreads().values()), 1):
                    yield pending[0][0], pending.popleft()[1].result()
            while pending:
                yield pending[0][0], pending.popleft()[1].result()
        except (distributed.KilledWorker, distributed.client.FutureCancelledError) as error:
            raise BrittlemapError(
                f"The cluster gave up on a piece ({error}). The same command resumes the work."
            ) from error


def _summary(table: pd.DataFrame, pieces: list[Path], folder: Path) -> pd.DataFrame:
    totals: dict[str, np.ndarray] = {}  # traces and correct ones, by mode and then in all
    facts, rejected = dict.fromkeys(["traces", "sentences", "unplaced", "without_reference"], 0), []
    for path in pieces:
        try:
            piece = pd.read_parquet(path)
        except (OSError, ValueError) as error:
            raise BrittlemapError(
                f"{path} is damaged ({error}). Delete it and run again."
            ) from error
        notes, piece.attrs = piece.attrs, {}
        rejected += notes["rejected"]
        notes |= {"traces": len(piece), "sentences": int(piece["sentences"].sum())}
        facts = {name: count + notes[name] for name, count in facts.items()}
        for model, its in piece.groupby("model"):
            rows = np.repeat(np.arange(len(its)), its["mode_ids"].map(len))
            members = incidence(
                rows, np.concatenate(its["mode_ids"].tolist()), (len(its), len(table))
            )
            counted = np.column_stack([np.ones(len(its), int), its["correct"]])
            found = np.vstack([members.T @ counted, counted.sum(axis=0)])
            totals[str(model)] = totals.get(str(model), 0) + found
    summary = pd.concat(
        [
            table[["mode_id", "kind", "label"]].assign(
                model=model,
                traces=found[:-1, 0],
                share=found[:-1, 0] / found[-1, 0],
                correct_rate=found[:-1, 1] / np.where(found[:-1, 0], found[:-1, 0], np.nan),
                baseline=found[-1, 1] / found[-1, 0],
            )
            for model, found in sorted(totals.items())
        ],
        ignore_index=True,
    )
    cells = summary.astype(object).where(summary.notna(), None).to_numpy()
    files.write_text(folder / SUMMARY, csv_text(list(summary), cells))
    if rejected:
        files.write_text(folder / REJECTED, csv_text(["file", "line", "reason"], rejected))
        warn(f"{len(rejected):,} unusable rows were left out in all: see {folder / REJECTED}.")
    if lacking := facts["without_reference"]:
        warn(
            f"{lacking:,} traces have no reference solution, so they are in no mode that needs one."
        )
    summary.attrs = {**facts, "unplaced": facts["unplaced"] / max(facts["sentences"], 1)}
    warn_of_unplaced(summary.attrs["unplaced"])
    return summary
