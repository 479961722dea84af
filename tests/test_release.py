"""What was written against release 4e99041, or stored by it, keeps working."""

import tarfile
from pathlib import Path

import pytest

import brittlemap
from brittlemap.cli import main
from brittlemap.report.explorer import page
from brittlemap.report.explorer.contents import contents

ARCHIVE = Path(__file__).parent / "fixtures" / "release" / "format1.tar.xz"


@pytest.fixture
def release(tmp_path):
    with tarfile.open(ARCHIVE) as archive:
        archive.extractall(tmp_path, filter="data")
    return tmp_path


def test_its_run_folder_opens_whole(release):
    run = brittlemap.open_run(release / "run")
    tables = {path.stem for kind in ("csv", "parquet") for path in run.folder.glob(f"*.{kind}")}
    assert len(tables) > 20
    assert all(len(run[name].columns) for name in tables)
    assert run.study.verdicts.permutations == 199
    assert [card.headline for card in run.cards] == run.findings != []
    assert set(run["table3"]["model"]) == set(run["traces"]["model"])  # "@cf/a/b", unchanged
    assert "<html" in page(run)
    assert brittlemap.find_run(out=str(run.folder)).findings == run.findings
    hunch = {"percent": run["traces"]["question"].str.contains("%")}
    assert len(brittlemap.judge(run["traces"], hunch, permutations=99)) == 2


def test_what_it_called_held_out_is_not_repeated(release):
    run = brittlemap.open_run(release / "run")
    said = "Brittle: [x]. 5% correct, against 35% overall (adjusted p = 0.01){}. It holds."
    run.note("findings", findings=[said.format("; 6% on held-out problems")])
    run.save("modes", run["modes"].assign(held_out_rate=0.06))
    held = contents(run, 1000)
    assert run.findings == [card["headline"] for card in held["cards"]] == [said.format("")]
    assert set(held["modes"]["held_out_rate"]) == {None}
    assert "An earlier release" in held["caveats"][-1]


def test_its_study_runs_into_its_folder_and_spares_the_users_files(release):
    before = brittlemap.open_run(release / "run")["traces"]
    (release / "run" / "skills.txt").write_text("mine")
    assert (
        main(["paper", str(release / "mine.toml"), "--out", str(release / "run"), "--quick"]) == 0
    )
    run = brittlemap.open_run(release / "run")
    assert run["traces"]["correct"].tolist() == before["correct"].tolist()
    assert (run.manifest["format_version"], run.manifest["finished"]) == (2, True)
    assert "validation" not in run and "clusters" not in run
    assert [path.name for path in run.folder.glob("skills.*")] == ["skills.txt"]
    assert not list(run.folder.rglob("*.kept-*"))
