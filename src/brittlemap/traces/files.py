"""Open a file or a DataFrame as rows. A file's format is told by its content, never by its name."""

import io
import json
import os
import re
import sys
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from contextlib import AbstractContextManager, contextmanager
from dataclasses import replace
from functools import partial
from itertools import count
from pathlib import Path
from typing import Any, BinaryIO, TypeAlias

import chardet
import pandas as pd
from xopen import xopen

from brittlemap.core.errors import BrittlemapError
from brittlemap.core.frames import check_names
from brittlemap.core.messages import say
from brittlemap.traces.delimited import delimited_rows, sheet_rows
from brittlemap.traces.flags import Flags
from brittlemap.traces.json_files import as_record, is_json, json_rows
from brittlemap.traces.limits import TOO_DEEP, check_size, is_too_deep
from brittlemap.traces.rows import Record, Rows

if sys.version_info >= (3, 14):
    import zipfile
else:  # Inspect compresses with Zstandard
    from backports.zstd import zipfile

Input: TypeAlias = str | os.PathLike[str] | pd.DataFrame
Opener = Callable[[], AbstractContextManager[BinaryIO]]
CHUNK = 2**22  # bytes or characters that are taken at once
SAVED = ("state.json", "dataset_dict.json")  # one of them marks a saved dataset
_ERAS = chardet.EncodingEra.MODERN_WEB | chardet.EncodingEra.LEGACY_MAC
_UNREAD = {
    rb"\x80[\x04\x05]\x95": "is a pickle, which is never loaded. Save it as JSON Lines or Parquet",
    rb"%PDF": "is a PDF, not a table",
    rb"ARROW1|\xff{4}": "is an Arrow file. Name its dataset's folder, or save it as Parquet",
    rb"version https://git-lfs": "is a Git LFS pointer. Get the file with `git lfs pull`",
}
_ROW_BY_ROW = re.compile(rb"PAR1|(?!PK|\W*\[|\W*\{\s*\n)[^\n]*\n")  # not one JSON document


def short_names(paths: Sequence[str | os.PathLike[str]]) -> list[str]:
    """Names that may be stored: a relative path as it is, and of another only as much of its end
    as tells it from the rest."""
    parts = [Path(path).parts for path in paths]
    ends = Counter(own[start:] for own in set(parts) for start in range(len(own)))
    names = []
    for path, own in zip(map(Path, paths), parts, strict=True):
        if path.anchor:
            tails = (own[-length:] for length in range(1, len(own)))
            path = Path(*next((tail for tail in tails if ends[tail] == 1), own[1:]))
        names.append(path.as_posix())
    return names


def open_rows(source: Input, file: str, flags: Flags, *, is_streamed: bool = False) -> Rows:
    """The rows of a DataFrame, a dataset's folder, or a file, which may be compressed."""
    if isinstance(source, pd.DataFrame):
        return _frame_rows(source, file)
    path = Path(source).expanduser()
    if path.is_dir():
        return dataset_rows(saved_dataset(path), file, is_streamed=is_streamed)
    with _explained(f"Cannot read {path}"):
        opened = partial(_unpacked, path, None if path.is_file() else _piped(path, file))
        excerpt = _excerpt(opened, file, is_streamed)
    for start, what in _UNREAD.items():
        if re.match(start, excerpt):
            raise BrittlemapError(f"{file} {what}.")
    rows = Rows(file, "", list, path.absolute(), is_streamed=is_streamed)
    if excerpt.startswith(b"PAR1"):
        return replace(rows, kind="Parquet", read=partial(_parquet, opened, file, is_streamed))
    expected = [*flags.earlier_columns.values(), *flags.columns.values()]
    if excerpt.startswith(b"PK\x03\x04") and (log := _inspect_log(opened, file)):
        return replace(rows, kind="ZIP", whole=log)
    if excerpt.startswith((b"PK\x03\x04", b"\xd0\xcf\x11\xe0")):
        return sheet_rows(rows, _sheets(opened, file), expected)
    rows = replace(rows, encoding=flags.encoding or _encoding(excerpt, flags))
    text = partial(_text, opened, file, rows.encoding)
    if not (head := next(filter(str.strip, text()), "")):
        raise BrittlemapError(f"{file} is empty.")
    if is_json(head):
        return json_rows(rows, text, head)
    return delimited_rows(rows, text, head, expected)


def saved_dataset(folder: Path) -> Any:
    """What Hugging Face's `save_to_disk` wrote."""
    if not any((folder / name).is_file() for name in SAVED):
        raise BrittlemapError(f"{folder} is a folder. Name its files, as in {folder / '*.jsonl'}")
    import datasets

    with _explained(f"Cannot read the dataset {folder}"):
        return datasets.load_from_disk(str(folder.absolute()))


def dataset_rows(dataset: Any, name: str, split: str = "", *, is_streamed: bool = True) -> Rows:
    """The split that is named, or the only one. Through Arrow, so that no picture is decoded."""
    if isinstance(splits := dataset, dict):
        if (split := split or next(iter(splits), "") * (len(splits) == 1)) not in splits:
            names = ", ".join(splits)
            raise BrittlemapError(f"Choose a split of {name}: {names}. A saved one is a folder.")
        say(f"Using the {split} split of {name}.")
        dataset = splits[split]

    def read() -> Iterator[Record]:
        batches = dataset.with_format("arrow").iter(batch_size=256)
        return map(as_record, (row for batch in batches for row in batch.to_pylist()), count(1))

    return Rows(name, "dataset", read, Path(name), is_streamed=is_streamed)


def _sheets(opened: Opener, file: str) -> dict[str, list[list[Any]]]:
    from python_calamine import CalamineWorkbook, SheetVisibleEnum

    with _explained(f"Cannot read the spreadsheet {file}"), opened() as stream:
        book = CalamineWorkbook.from_filelike(stream)
        shown = [s.name for s in book.sheets_metadata if s.visible == SheetVisibleEnum.Visible]
        sheets = (book.get_sheet_by_name(name, load_merged_cells=False) for name in shown)
        return {sheet.name: sheet.to_python(skip_empty_area=False) for sheet in sheets}


def _frame_rows(frame: pd.DataFrame, name: str) -> Rows:
    if any(level and level not in frame.columns for level in frame.index.names):
        frame = frame.reset_index()
    check_names(frame, name)

    def plain(value: Any) -> Any:
        value = value.tolist() if hasattr(value, "tolist") else value
        if isinstance(value, dict):
            return {str(key): plain(item) for key, item in value.items()}
        if isinstance(value, list | tuple):
            return list(map(plain, value))
        return "" if pd.isna(value) else value

    return Rows(name, "DataFrame", list, Path(name)).holding(plain(frame.to_dict("records")))


@contextmanager
def _explained(failure: str) -> Iterator[None]:
    try:
        yield
    except BrittlemapError:
        raise
    except Exception as error:  # the decompressors' errors share no base class
        reason = getattr(error, "strerror", None) or error
        raise BrittlemapError(f"{failure}: {reason}.") from error


def _piped(path: Path, file: str) -> bytes:
    """A pipe can be read only once, so its content is kept."""
    content = bytearray()
    with path.open("rb") as stream:
        while chunk := stream.read(CHUNK):
            content += chunk
            check_size(len(content), file)
    return bytes(content)


@contextmanager
def _unpacked(path: Path, content: bytes | None) -> Iterator[BinaryIO]:
    # xopen would trust a name's ending, so it is given a stream without a name.
    with path.open("rb") if content is None else io.BytesIO(content) as raw:
        nameless = os.fdopen(raw.fileno(), "rb", closefd=False) if content is None else raw
        with xopen(nameless, "rb", threads=0) as stream:
            yield stream


def _excerpt(opened: Opener, file: str, is_streamed: bool) -> bytes:
    """The file's start and its parts that are not ASCII, which tell its format and encoding.
    Going through it also finds damage, and a size past the limit, before any row is held."""
    with opened() as stream:
        excerpt = stream.read(CHUNK)
        has_limit, size = not (is_streamed and _ROW_BY_ROW.match(excerpt)), len(excerpt)
        while chunk := stream.read(2**16):
            size += len(chunk)
            if has_limit:
                check_size(size, file)
            if len(excerpt) < 2 * CHUNK and not chunk.isascii():
                excerpt += chunk
    return excerpt


def _encoding(excerpt: bytes, flags: Flags) -> str:
    found = chardet.detect(excerpt, encoding_era=_ERAS, max_bytes=2**31, compat_names=False)
    name = found["encoding"]
    if name in (None, "ascii", "utf-8-sig"):  # None for text that starts as a picture does
        return "utf-8"
    return name if name.startswith("utf") else flags.earlier_encoding or name


def _text(opened: Opener, file: str, encoding: str) -> Iterator[str]:
    """Runs of whole lines, with line feeds and no byte-order mark or code fence."""
    try:
        with opened() as binary, io.TextIOWrapper(binary, encoding, newline="") as stream:
            is_first = True
            while text := stream.read(CHUNK) + stream.readline(8 * CHUNK):
                text = text.replace("\ufeff", "").rstrip("\x1a\x00")
                if is_first and (fenced := re.match(r"\s*+(```\w*)", text)):  # pasted from a chat
                    text = re.sub(r"```\s*\Z", "", text.replace(fenced[1], "", 1))
                yield re.sub(r"\r\r?\n|\r", "\n", text) if "\r" in text else text
                is_first = False
    except (LookupError, UnicodeError) as error:
        raise BrittlemapError(
            f"{file} is damaged or is not text in {encoding} ({error}). Name its encoding with "
            "--encoding, or save it as CSV, JSON or JSON Lines in UTF-8."
        ) from error


def _parquet(opened: Opener, file: str, is_streamed: bool) -> Iterator[Record]:
    import pyarrow.parquet as pq

    with _explained(f"{file} is a damaged or unfinished Parquet file"), opened() as stream:
        table = pq.ParquetFile(stream, buffer_size=CHUNK, pre_buffer=False)
        groups = map(table.metadata.row_group, range(table.num_row_groups))
        stated, size, numbers = sum(group.total_byte_size for group in groups), 0, count(1)
        for batch in table.iter_batches(batch_size=256):  # repeated values grow when unpacked
            size += batch.nbytes
            check_size(batch.nbytes if is_streamed else max(size, stated), file)
            yield from map(as_record, batch.to_pylist(), numbers)


def _inspect_log(opened: Opener, file: str) -> dict[str, Any]:
    """An `.eval` archive in the shape of Inspect's JSON logs, without the samples' events.
    Nothing, if the archive is a spreadsheet."""
    failure = f"{file} is a damaged or unfinished archive"
    with _explained(failure), opened() as stream, zipfile.ZipFile(stream) as archive:
        names = dict.fromkeys(archive.namelist())  # a sample that was run again is there twice
        check_size(sum(member.file_size for member in archive.infolist()), file)
        if names.keys() & {"xl/workbook.xml", "xl/workbook.bin", "content.xml"}:
            return {}
        if not (headers := [n for n in ("header.json", "_journal/start.json") if n in names]):
            raise BrittlemapError(f"{file} is a ZIP archive but no Inspect log. Unpack it.")
        members = (name for name in names if re.fullmatch(r"samples/.*\.json", name))
        samples = [_member(archive, name) for name in members]
        samples.sort(key=lambda s: (s.get("epoch", 1), str(s.get("id")).zfill(20)))
        return _member(archive, headers[0]) | {"samples": samples}


def _member(archive: zipfile.ZipFile, name: str) -> dict[str, Any]:
    content = json.loads(archive.read(name)) | {"events": None}
    if is_too_deep(content):
        raise ValueError(TOO_DEEP)
    return dict(content)
