"""The one way to write, on which every command rests."""

import itertools
import json
import os
from pathlib import Path

import pytest

from brittlemap import BrittlemapError
from brittlemap.core.messages import progress
from brittlemap.core.output import Output, output_file, settle

OLD = {"a": "old", "gone": "old", "deep/b": "old"}
NEW = {"a": "new", "deep/b": "new", "c": "new"}


def write(folder, files, owner="job"):
    with Output(folder, owner) as output:
        for name, text in files.items():
            output.path(name).write_text(text)


def held(folder):
    files = (path for path in folder.rglob("*") if path.is_file())
    named = {path.relative_to(folder).as_posix(): path for path in files}
    return {name: path.read_text() for name, path in named.items() if not name.startswith(".")}


def test_an_owner_replaces_its_own_files_and_no_others(tmp_path):
    write(tmp_path, OLD)
    write(tmp_path, {"theirs": "x"}, owner="other")
    (tmp_path / "mine").write_text("x")
    write(tmp_path, NEW)
    after = NEW | {"theirs": "x", "mine": "x"}
    assert held(tmp_path) == after
    (tmp_path / "link").symlink_to("nowhere")
    for name in ("theirs", "mine", "mine/below", "deep", "link"):
        with pytest.raises(BrittlemapError, match="would replace"):
            write(tmp_path, {"a": "newer", name: "newer"})
        assert held(tmp_path) == after


def test_a_file_that_appears_during_the_work_is_kept(tmp_path):
    with pytest.raises(BrittlemapError, match="would replace"), Output(tmp_path, "job") as output:
        output.path("a").write_text("ours")
        (tmp_path / "a").write_text("mine")
    assert held(tmp_path) == {"a": "mine"}


@pytest.mark.parametrize("name", ["a", "gone"])
def test_an_edited_file_is_set_aside(tmp_path, name):
    write(tmp_path, OLD)
    (tmp_path / name).write_text("edited")
    write(tmp_path, NEW)
    assert sorted(held(tmp_path).values()) == ["edited", "new", "new", "new"]


def test_overwriting_sets_the_users_file_aside(tmp_path):
    (tmp_path / "a").write_text("mine")
    with output_file(tmp_path / "a", "generate", overwrite=True) as scratch:
        scratch.write_text("ours")
    assert held(tmp_path)["a"] == "ours" and "mine" in held(tmp_path).values()


def test_a_second_writer_is_refused(tmp_path):
    with Output(tmp_path, "job"), pytest.raises(BrittlemapError, match="Another brittlemap"):
        write(tmp_path, NEW)


def test_an_error_leaves_the_old_files_and_no_scratch(tmp_path):
    write(tmp_path, OLD)
    with pytest.raises(ZeroDivisionError), Output(tmp_path, "job") as output:
        output.path("a").write_text("half")
        raise ZeroDivisionError
    assert held(tmp_path) == OLD and not list(tmp_path.glob(".brittlemap/scratch*"))


def die_at(step):
    """End this process just before it moves or removes its `step`th file."""
    steps = itertools.count()

    def dying(real):
        return lambda *given, **named: os._exit(9) if next(steps) == step else real(*given, **named)

    Path.replace, Path.unlink = dying(Path.replace), dying(Path.unlink)


@pytest.mark.filterwarnings("ignore:.*fork")
def test_a_kill_at_any_step_leaves_the_old_result_or_the_new(tmp_path):
    seen = []
    for step in itertools.count():
        write(folder := tmp_path / str(step), OLD)
        if not (child := os.fork()):
            die_at(step)
            try:
                write(folder, NEW)
            finally:
                os._exit(0)
        survived = os.waitpid(child, 0)[1] == 0
        settle(folder)
        seen.append(held(folder))
        write(folder, {"a": "later"})
        assert held(folder) == {"a": "later"} and not list(folder.glob(".brittlemap/scratch*"))
        if survived:
            break
    assert (seen[0], seen[-1]) == (OLD, NEW) and len(seen) > 5
    assert all(state in (OLD, NEW) for state in seen)


def test_a_record_has_no_say_over_files_outside_its_folder(tmp_path):
    (tmp_path / "mine").write_text("mine")
    write(tmp_path / "out", OLD)
    record = tmp_path / "out" / ".brittlemap" / "files.json"
    record.write_text(json.dumps({"job": {"../mine": ""}}))
    with pytest.raises(BrittlemapError, match="damaged"):
        write(tmp_path / "out", NEW)
    assert (tmp_path / "mine").read_text() == "mine"


def test_progress_is_whole_lines_where_there_is_no_terminal(capsys):
    with progress("Counting", 2000, "trace") as bar:
        bar.delay = bar.mininterval = 0
        bar.update(1000)
    lines = capsys.readouterr().err.split("\n")
    assert lines[0].startswith("Counting: 1,000 of 2,000") and all(map(str.isprintable, lines))
