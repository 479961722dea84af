"""Cut a log into pieces that can each be read alone, without ever holding the whole."""

import csv
import gzip
import hashlib
import tempfile
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from itertools import chain
from pathlib import Path
from typing import Any

import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq

from brittlemap.core.errors import BrittlemapError
from brittlemap.traces.load import graded_table

PACKING = 20  # how much larger a compressed file's content may be
FOLDERS = 3
PROBE = 50  # rows, from which the size of a row is judged


@dataclass(frozen=True)
class Piece:
    """It carries its content, so a worker needs no access to the file."""

    file: str
    number: int
    skipped: int  # the lines or rows of the file that come before it
    content: bytes
    encoding: str | None

    @property
    def key(self) -> str:
        """Changes when the content does."""
        place = f"{self.file}\n{self.number}\n".encode(errors="replace")
        return hashlib.sha256(place + self.content).hexdigest()[:16]

    def read(self, **options: Any) -> tuple[pd.DataFrame, pd.DataFrame]:
        """As `graded_table`."""
        with tempfile.TemporaryDirectory() as folder:
            # A harness may name the model only in the path.
            path = Path(folder, *Path(self.file).parts[1:][-FOLDERS - 1 :])
            path.parent.mkdir(parents=True, exist_ok=True)
            path.write_bytes(self.content)
            try:
                traces, rejected = graded_table(path, encoding=self.encoding, **options)
            except BrittlemapError as error:
                after = f" (after its line {self.skipped:,})" if self.skipped else ""
                raise BrittlemapError(str(error).replace(str(path), self.file + after)) from error
        return traces, rejected.assign(file=self.file, line=rejected["line"] + self.skipped)


def pieces_of(path: Path, size: int, encoding: str | None) -> Iterator[Piece]:
    """Pieces of about `size` bytes. JSON Lines, CSV, TSV and Parquet are cut, and any other file
    is one piece."""
    kind = Path(path.name.lower().removesuffix(".gz")).suffix
    cut = {".jsonl": _lines, ".ndjson": _lines, ".csv": _rows, ".tsv": _rows, ".parquet": _batches}
    is_packed = path.suffix.lower() in (".gz", ".parquet")
    if kind not in cut or path.stat().st_size * (PACKING if is_packed else 1) <= size:
        yield Piece(str(path), 0, 0, path.read_bytes(), encoding)
        return
    skipped = 0
    try:
        for number, (count, content) in enumerate(cut[kind](path, size, encoding or "utf-8-sig")):
            if content.strip():
                yield Piece(str(path), number, skipped, content, None)
            skipped += count
    except (UnicodeError, LookupError) as error:
        raise BrittlemapError(f"{path}: {error}. Name its encoding with --encoding.") from error
    except (csv.Error, pa.ArrowException, EOFError) as error:
        raise BrittlemapError(f"{path} cannot be read past line {skipped:,} ({error}).") from error


def _text(path: Path, encoding: str) -> Any:
    opener: Any = gzip.open if path.suffix.lower() == ".gz" else open
    return opener(path, "rt", encoding=encoding, newline="\n")


def _lines(path: Path, size: int, encoding: str) -> Iterator[tuple[int, bytes]]:
    with _text(path, encoding) as stream:
        while lines := stream.readlines(size):
            yield len(lines), "".join(lines).encode()


def _rows(path: Path, size: int, encoding: str) -> Iterator[tuple[int, bytes]]:
    """The lines as they are, cut where a row ends, each piece under the header."""
    lines: list[str] = []

    def kept(stream: Iterable[str]) -> Iterator[str]:
        for line in stream:
            lines.append(line)
            yield line

    csv.field_size_limit(2**31 - 1)
    with _text(path, encoding) as stream:
        first = stream.readline()
        rows = csv.reader(kept(chain([first], stream)), delimiter=max("\t,;", key=first.count))
        next(rows, None)
        header = lines[:] if len(lines) == 1 else []  # a row of several lines is no header
        held = 0
        for row in rows:
            if (held := held + sum(map(len, row))) >= size:
                yield len(lines) - len(header), "".join(lines).encode()
                lines[:], held = header, 0
        if len(lines) > len(header):
            yield len(lines) - len(header), "".join(lines).encode()


def _batches(path: Path, size: int, _: str) -> Iterator[tuple[int, bytes]]:
    with pq.ParquetFile(path, buffer_size=size, pre_buffer=False) as file:
        probe = next(file.iter_batches(PROBE), None)
        rows = max(1, size * len(probe) // max(probe.nbytes, 1)) if probe else 1
        for batch in file.iter_batches(rows):
            pq.write_table(pa.Table.from_batches([batch]), sink := pa.BufferOutputStream())
            yield len(batch), sink.getvalue().to_pybytes()
