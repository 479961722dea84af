import threading
from functools import partial
from http.server import HTTPServer, SimpleHTTPRequestHandler

import pytest

from brittlemap import BrittlemapError
from brittlemap.core import sources
from brittlemap.core.errors import UnavailableError
from brittlemap.core.files import sha256
from brittlemap.core.study import STUDIES, load_study

RECORDED = '[traces]\nfiles = ["traces.jsonl"]\n'


@pytest.mark.parametrize("name", [path.stem for path in STUDIES.glob("*.toml")])
def test_built_in_studies_load(name):
    assert load_study(name).name == name


def test_the_original_study_has_the_papers_models_and_one_setting_swaps_one():
    study = load_study("original", {"generator.model": "successor"})
    models = {role: endpoint.model for role, endpoint in study.endpoints().items()}
    assert list(models.values()) == [
        "successor",
        "gpt-4o-mini",
        "gpt-4o-mini",
        "text-embedding-3-large",
    ]
    assert (study.problems.source, study.problems.sample) == (sources.GSM8K_TRAIN, 1000)


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (
            RECORDED + "[clusters]\nmin_clustr_size = 3",
            "'clusters.min_clustr_size'.*'min_cluster_size'",
        ),
        ("sed = 1\n" + RECORDED, "unknown setting 'sed'.*'seed'"),
        (RECORDED + '[analyst]\nmodel = "m"\nbaseurl = "x"', "'analyst.baseurl'.*'base_url'"),
        ('validation = "false"\n' + RECORDED, "'validation'.*boolean"),
        ('[traces]\nfiles = ["lost.jsonl"]', "no file .*lost.jsonl"),
        ("seed = 1", r"give recorded \[traces\]"),
        ("seed = ", "not a valid study file"),
    ],
)
def test_a_fault_in_a_study_file_is_named(tmp_path, text, message):
    (tmp_path / "traces.jsonl").touch()
    (tmp_path / "study.toml").write_text(text)
    with pytest.raises(BrittlemapError, match=message):
        load_study(tmp_path / "study.toml")


def test_a_wrong_checksum_is_named(tmp_path, monkeypatch):
    copy = tmp_path / sources.GSM8K_TEST
    copy.parent.mkdir(parents=True)
    copy.write_text("not GSM8K")
    monkeypatch.setenv("BRITTLEMAP_MIRROR", str(tmp_path))
    with pytest.raises(BrittlemapError, match=f"Wrong checksum for {copy}"):
        sources.fetch(sources.GSM8K_TEST)


@pytest.fixture
def served(tmp_path, monkeypatch):
    """The one pinned file, on a server of our own."""
    path = tmp_path / "host" / "owner" / "repo" / "c0ffee" / "file"
    path.parent.mkdir(parents=True)
    path.write_text("whole")
    pin = {"commit": "c0ffee", "sha256": sha256(path)}
    handler = partial(SimpleHTTPRequestHandler, directory=tmp_path / "host")
    with HTTPServer(("127.0.0.1", 0), handler) as server:
        threading.Thread(target=server.serve_forever, args=[0.01]).start()
        monkeypatch.setattr(sources, "pins", lambda: {"owner/repo/file": pin})
        monkeypatch.setattr(sources, "HOST", f"http://127.0.0.1:{server.server_port}")
        monkeypatch.setenv("BRITTLEMAP_HOME", str(tmp_path / "home"))
        yield path
        server.shutdown()


def test_a_download_is_kept_only_when_it_is_whole(served, tmp_path):
    served.unlink()
    with pytest.raises(UnavailableError, match="Cannot download .*c0ffee/file"):
        sources.fetch("owner/repo/file")
    served.write_text("who")
    with pytest.raises(UnavailableError, match="SHA256"):
        sources.fetch("owner/repo/file")
    assert not [path for path in (tmp_path / "home").rglob("*") if path.is_file()]
    served.write_text("whole")
    sources.fetch("owner/repo/file")
    served.unlink()
    assert sources.fetch("owner/repo/file").read_text() == "whole"


@pytest.mark.parametrize("switch", ["BRITTLEMAP_OFFLINE", "HF_HUB_OFFLINE"])
def test_nothing_is_downloaded_offline(served, monkeypatch, switch):
    monkeypatch.setenv(switch, "1")
    with pytest.raises(UnavailableError, match=switch):
        sources.fetch("owner/repo/file")
