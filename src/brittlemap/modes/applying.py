"""Apply a map to logs of any size, a piece at a time: here, or on a Dask cluster."""

import json
import os
from collections import Counter, deque
from collections.abc import Iterable, Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
import pyarrow as pa

from brittlemap.core.errors import BrittlemapError
from brittlemap.core.files import text_hash
from brittlemap.core.messages import say, warn
from brittlemap.core.network import Call, allow
from brittlemap.core.output import Output
from brittlemap.core.runs import open_run
from brittlemap.core.spreadsheet import csv_text
from brittlemap.modes import mapfiles
from brittlemap.modes.map import ModeMap, warn_of_unplaced
from brittlemap.traces import telling
from brittlemap.traces.files import short_names
from brittlemap.traces.flags import Flags
from brittlemap.traces.identity import identified, with_content
from brittlemap.traces.reading import Reading, open_log
from brittlemap.traces.references import with_references
from brittlemap.traces.rows import Record

PIECE_BYTES = 4_000_000
JOB, PIECES, SUMMARY, REJECTED = "apply.json", "pieces", "modes.csv", "rejected.csv"
CONNECT_SECONDS = 20
Location = str | os.PathLike[str]
# From these a trace's model and id are worked out, once all the pieces are there.
_GIVEN = {"given_model": "model", "given_id": "trace_id", "given_problem": "problem_id"}
_KEYS = [*_GIVEN, "gold_key", "skill", "file", "line", "digest", "rank"]
_REJECTED = ["file", "line", "reason"]
_ALL = -1  # stands for a mode that holds every trace
_ROOM = 2**32  # more than the traces of any piece
_SCHEMA = pa.schema(
    dict.fromkeys(["model", "trace_id", "problem_id"], pa.string())
    | {"correct": pa.bool_(), "file": pa.string(), "piece": pa.int64(), "sentences": pa.int64()}
    | {"mode_ids": pa.list_(pa.int32())}
    | dict.fromkeys(["line", "digest", "rank"], pa.int64())
    | dict.fromkeys([*_GIVEN, "gold_key", "skill"], pa.string())
)


class Piece(NamedTuple):
    """It carries its rows, so a worker needs no access to the file."""

    name: str  # of its file, which changes when its rows or those before them do
    number: int
    reading: Reading
    records: list[Record]
    strict: bool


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
    pass_mark: float | None = None,
) -> pd.DataFrame:
    """Find a saved map's modes in logs of any size.

    Each trace's modes go to Parquet files in `out`/pieces. The result has a row for each model and
    mode: its traces, their share, and how many are correct. `modes` is a map or its folder, or a
    run folder, in which case the logs are read as the run's were.

    The logs are read in pieces of `piece_bytes`, and the same call resumes after the last. With the
    address of a Dask `scheduler`, its workers do the work. The rest is as in `load_traces`.
    """
    flags = Flags(columns or {}, model, strict, encoding, answer_kind, pass_mark)
    if not isinstance(modes, ModeMap):
        if (Path(modes).expanduser() / "manifest.json").is_file():
            flags = flags.after(open_run(Path(modes)))
        modes = ModeMap.load(Path(modes))
    named = [logs] if isinstance(logs, str | os.PathLike) else logs
    paths = list({(path := Path(name).expanduser()).resolve(): path for name in named}.values())
    if not paths or (missing := next((path for path in paths if not path.exists()), None)):
        raise BrittlemapError(f"{missing} is not a file." if paths else "Name at least one log.")
    readings: list[Reading] = []
    sources: dict[str, int] = {}  # each piece's log

    def unplaced(done: set[str]) -> Iterator[Piece]:
        for source, (path, name) in enumerate(zip(paths, short_names(paths), strict=True)):
            reading, records = open_log(path, name, flags, is_streamed=True)
            flags.check_used([reading.facts()])
            telling.say_read([reading.facts()])
            readings.append(reading)
            for piece in _pieces(source, reading, records, piece_bytes, strict):
                sources[piece.name] = source
                if piece.name not in done:
                    yield piece

    with Output(Path(out), "apply") as output:
        job = {"map": mapfiles.digest(modes.readers), "piece_bytes": piece_bytes} | vars(flags)
        kept = _claim(output, job, paths)
        pieces, placed = unplaced(set(kept)), 0
        here = ((piece.name, _placed(modes, piece)) for piece in pieces)
        for name, table in _on_dask(modes, pieces, scheduler) if scheduler else here:
            table.to_parquet(output.path(name), index=False, schema=_SCHEMA)
            place = name.rpartition("-")[0]  # a changed log had another piece there
            output.commit(keep=(kept := {JOB, name} | {n for n in kept if not n.startswith(place)}))
            if (placed := placed + 1) % 10 == 0:
                say(f"Finished {placed:,} pieces; now reading {readings[-1].file}")
        summary = _summary(output, modes.table, _named(output, sources, readings, flags))
        output.commit(keep={JOB, *sources})
    summary.attrs |= {"pieces": len(sources), "resumed": len(sources) - placed}
    return summary


def _claim(output: Output, job: dict[str, Any], paths: list[Path]) -> set[str]:
    """Take a folder that is new, or that holds this same job on these logs or the first of them.
    Give the pieces that are in it."""
    folder, owned = output.folder, output.owned()
    if not owned and (folder / PIECES).exists():
        raise BrittlemapError(
            f"{folder / PIECES} is yours, or is from an earlier release, whose work cannot be "
            "resumed. It is left as it is. Choose another folder."
        )
    output.must_own([JOB, SUMMARY, REJECTED])
    done = {name for name in owned if name.startswith(PIECES) and (folder / name).is_file()}
    # A log is known by where it lies from the folder, which is hashed to keep the path private.
    logs = [text_hash(os.path.relpath(path.resolve(), folder))[:16] for path in paths]
    try:
        before = json.loads((folder / JOB).read_bytes())
        is_same = before["job"] == job and before["logs"] == logs[: len(before["logs"])]
    except (OSError, ValueError, KeyError, TypeError):
        is_same = False
    if done and not is_same:
        raise BrittlemapError(
            f"{folder} holds the pieces of another map, other logs or other options. "
            "Choose another folder. Further logs may be added after the first ones."
        )
    output.path(JOB).write_text(
        json.dumps({"job": job, "logs": logs, "files": short_names(paths)}, indent=1)
    )
    return done


def _pieces(
    source: int, reading: Reading, records: Iterator[Record], size: int, strict: bool
) -> Iterator[Piece]:
    key, number = text_hash(json.dumps(reading.facts()))[:16], 0
    while True:
        held, length = [], 0
        while length < size and (record := next(records, None)):
            held.append(record)
            length += len(written := repr(record))
            key = text_hash(key + written)[:16]
        if number and not held:
            return
        name = f"{PIECES}/piece-{source:04}-{number:06}-{key}.parquet"
        yield Piece(name, number, reading, held, strict)
        number += 1


def _placed(modes: ModeMap, piece: Piece) -> pd.DataFrame:
    """A row for each trace of a piece."""
    traces, left_out = piece.reading.grade(piece.records, piece.strict)
    traces = with_content(traces)
    table = traces.assign(**{given: traces[name] for given, name in _GIVEN.items()})
    table = table.assign(piece=piece.number, sentences=0, mode_ids=None)[_SCHEMA.names]
    lacking = unplaced = 0
    if len(traces):
        if modes.table["needs_reference"].any():
            traces = with_references(traces)
            lacking = int(traces["reference"].eq("").sum())
        placed = modes.place(traces.assign(trace_id=traces.index.astype(str)), quiet=True)
        placed.members.sort_indices()
        rows = placed.sentences["trace_id"].astype(int)
        table["sentences"] = np.bincount(rows, minlength=len(traces))
        mode_ids = np.split(placed.members.indices, placed.members.indptr[1:-1])
        table["mode_ids"] = pd.Series(mode_ids, dtype=object)
        unplaced = round(placed.unplaced * len(rows))
    counts = {"unplaced": unplaced, "without_reference": lacking}
    table.attrs = {"counts": counts, "left_out": left_out}
    return table


def _on_dask(
    modes: ModeMap, pieces: Iterable[Piece], address: str
) -> Iterator[tuple[str, pd.DataFrame]]:
    """Only two pieces for each of the cluster's threads are under way, so memory stays bounded."""
    allow(Call.SCHEDULER, "A Dask cluster", address)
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
        pending: deque[tuple[str, Any]] = deque()
        try:
            for piece in pieces:
                pending.append((piece.name, client.submit(_placed, shared, piece, pure=False)))
                while len(pending) > 2 * max(sum(client.nthreads().values()), 1):
                    yield pending[0][0], pending.popleft()[1].result()
            while pending:
                yield pending[0][0], pending.popleft()[1].result()
        except (distributed.KilledWorker, distributed.client.FutureCancelledError) as error:
            raise BrittlemapError(
                f"The cluster gave up on a piece ({error}). The same command resumes the work."
            ) from error
        except RuntimeError as error:
            if "deserialization" not in str(error):  # Dask gives this failure no class
                raise
            raise BrittlemapError(
                "The Dask scheduler could not load the work. It needs brittlemap too, in the same "
                "version as here and on the workers."
            ) from error


def _named(
    output: Output, sources: dict[str, int], readings: list[Reading], flags: Flags
) -> Iterator[pd.DataFrame]:
    """Each piece, once its models and ids are those that `load_traces` would give."""
    parts, left_out = [], []
    for number, (name, source) in enumerate(sources.items()):
        part = _stored(output.folder / name, _KEYS)
        left_out += part.attrs.pop("left_out")
        part = part.rename(columns=_GIVEN)
        # The index and the rank count on from piece to piece.
        part = part.set_axis(part.index + number * _ROOM)
        parts.append(part.assign(source=source, rank=part["rank"] + number * _ROOM))
    keys, copies = identified(pd.concat(parts), left_out, readings, flags)
    for number, name in enumerate(sources):
        stored = _stored(output.folder / name)
        notes, stored.attrs = stored.attrs, {}
        stored.index += number * _ROOM
        notes["left_out"] += [copies[row] for row in stored.index if row in copies]
        names = keys.loc[number * _ROOM : (number + 1) * _ROOM - 1, list(_GIVEN.values())]
        piece = stored.loc[names.index].assign(**names)
        piece.attrs = notes
        if not piece.equals(stored):
            piece.to_parquet(output.path(name), index=False, schema=_SCHEMA)
        yield piece


def _summary(output: Output, modes: pd.DataFrame, pieces: Iterable[pd.DataFrame]) -> pd.DataFrame:
    facts, left_out = Counter[str](), []
    totals = pd.DataFrame()
    for piece in pieces:
        notes, piece.attrs = piece.attrs, {}
        facts.update(notes["counts"], traces=len(piece), sentences=int(piece["sentences"].sum()))
        left_out += [[row[name] for name in _REJECTED] for row in notes["left_out"]]
        members = pd.concat([piece.explode("mode_ids"), piece.assign(mode_ids=_ALL)])
        counted = members.groupby(["mode_ids", "model"])["correct"].agg(["size", "sum"])
        totals = counted if totals.empty else totals.add(counted, fill_value=0).astype(int)
    summary = _rates(modes, totals)
    cells = summary.astype(object).where(summary.notna(), None).to_numpy()
    output.path(SUMMARY).write_bytes(csv_text(list(summary), cells).encode())
    if left_out:
        output.path(REJECTED).write_bytes(csv_text(_REJECTED, left_out).encode())
        say(f"{output.folder / REJECTED} lists the rows that were left out.")
    if lacking := facts["without_reference"]:
        warn(
            f"{lacking:,} traces have no reference solution, so they are in no mode that needs one."
        )
    summary.attrs = {**facts, "unplaced": facts["unplaced"] / max(facts["sentences"], 1)}
    warn_of_unplaced(summary.attrs["unplaced"])
    return summary


def _stored(path: Path, columns: list[str] | None = None) -> pd.DataFrame:
    try:
        return pd.read_parquet(path, columns=columns)
    except (OSError, ValueError) as error:
        raise BrittlemapError(f"{path} is damaged ({error}). Delete it and run again.") from error


def _rates(modes: pd.DataFrame, totals: pd.DataFrame) -> pd.DataFrame:
    """From the `size` of each mode and model, and the `sum` of its correct traces."""
    table = totals.loc[_ALL].reset_index().merge(modes[["mode_id", "kind", "label"]], how="cross")
    own = totals.reindex(table[["mode_id", "model"]], fill_value=0).reset_index()
    return table[["mode_id", "kind", "label", "model"]].assign(
        traces=own["size"],
        share=own["size"] / table["size"],
        correct_rate=own["sum"] / own["size"],
        baseline=table["sum"] / table["size"],
    )
