"""Public data, pinned by commit and SHA-256: from the mirror if it is there, else downloaded."""

import os
import tomllib
from functools import cache
from pathlib import Path

from brittlemap.core.errors import BrittlemapError, UnavailableError
from brittlemap.core.files import ROOT, home, sha256
from brittlemap.core.messages import say
from brittlemap.core.network import Call, allow

HOST = "https://raw.githubusercontent.com"
GSM8K_TEST = "openai/grade-school-math/grade_school_math/data/test.jsonl"
GSM8K_TRAIN = "openai/grade-school-math/grade_school_math/data/train.jsonl"


@cache
def pins() -> dict[str, dict[str, str]]:
    """Commit, SHA-256 and licence of each file, by its name `<owner>/<repo>/<path>`."""
    return tomllib.loads((ROOT / "data" / "sources.toml").read_text(encoding="utf-8"))


def local_copy(name: str) -> Path | None:
    """A verified copy of a pinned file in the mirror or the downloads, if there is one."""
    if name not in pins():
        raise BrittlemapError(f"'{name}' is not a pinned source; data/sources.toml lists them.")
    download = home() / "downloads" / name
    mirror = os.environ.get("BRITTLEMAP_MIRROR")
    for copy in [Path(mirror).expanduser().resolve() / name, download] if mirror else [download]:
        if copy.is_file():
            if sha256(copy) != pins()[name]["sha256"]:
                raise BrittlemapError(
                    f"Wrong checksum for {copy}: it is not the file that data/sources.toml pins. "
                    "Replace or delete that copy."
                )
            return copy
    return None


def fetch(name: str) -> Path:
    """The path of a verified copy of a pinned file, downloaded if need be."""
    if copy := local_copy(name):
        return copy
    allow(Call.DATA, f"The public file {name}")
    import pooch

    pooch.get_logger().setLevel("WARNING")
    pin, download = pins()[name], home() / "downloads" / name
    owner, repo, path = name.split("/", 2)
    url = f"{HOST}/{owner}/{repo}/{pin['commit']}/{path}"
    say(f"Downloading {name}")
    try:
        pooch.retrieve(url, pin["sha256"], download.name, download.parent)
    except (OSError, ValueError) as error:
        raise UnavailableError(
            f"Cannot download {url} ({error}). BRITTLEMAP_MIRROR can name a folder that holds it "
            "as <owner>/<repo>/<path>."
        ) from error
    return download


def have_gsm8k() -> bool:
    return all(local_copy(name) for name in (GSM8K_TRAIN, GSM8K_TEST))
