"""Nothing leaves the machine unasked."""

import json
import os
import socketserver
import subprocess
import sys
import threading

import pytest
import synthetic

from brittlemap.core.files import ROOT
from brittlemap.core.network import Call, stopped_by


@pytest.fixture
def proxy():
    """The settings that send every call through a proxy of ours, and the calls that it refused."""
    calls = []

    class Refusing(socketserver.StreamRequestHandler):
        def handle(self):
            calls.append(self.rfile.readline().decode())

    with socketserver.TCPServer(("127.0.0.1", 0), Refusing) as server:
        threading.Thread(target=server.serve_forever, args=[0.01]).start()
        address = f"http://127.0.0.1:{server.server_address[1]}"
        names = ["http_proxy", "https_proxy", "HTTP_PROXY", "HTTPS_PROXY"]
        yield dict.fromkeys(names, address) | {"no_proxy": "", "NO_PROXY": ""}, calls
        server.shutdown()


def run(folder, settings, *options):
    (log := folder / "log.jsonl").write_text(
        "".join(json.dumps(row) + "\n" for row in synthetic.traces(30, ("alpha",)))
    )
    unset = ("ORT_DISABLE_TELEMETRY", "BRITTLEMAP_MIRROR")
    environment = {name: value for name, value in os.environ.items() if name not in unset}
    environment |= settings | {"BRITTLEMAP_HOME": str(folder / "home")}
    command = [sys.executable, "-m", "brittlemap", "run", log, *options, "--out", folder / "run"]
    return subprocess.run(command, env=environment, capture_output=True, text=True)


def test_a_quick_run_needs_no_model_and_makes_no_call(proxy, tmp_path):
    settings, calls = proxy
    assert (
        run(tmp_path, settings | {"HF_HUB_CACHE": str(tmp_path / "empty")}, "--quick").returncode
        == 0
    )
    assert calls == []


@pytest.mark.parametrize("switch", ["BRITTLEMAP_OFFLINE", "HF_HUB_OFFLINE", "NO_SWITCH"])
def test_a_missing_embedder_is_said_before_any_stage(proxy, tmp_path, switch):
    settings, calls = proxy
    result = run(tmp_path, settings | {switch: "1", "HF_HUB_CACHE": str(tmp_path / "empty")})
    assert result.returncode == 1 and "all-MiniLM-L6-v2" in result.stderr
    assert "[01_generate]" not in result.stderr
    assert bool(calls) == (switch == "NO_SWITCH")


def test_the_switch_stops_every_call_but_those_to_this_computer(monkeypatch):
    monkeypatch.setenv("BRITTLEMAP_OFFLINE", "1")
    assert all(stopped_by(call) for call in Call)
    assert stopped_by(Call.SERVER, "https://example.org/v1")
    assert not stopped_by(Call.SERVER, "http://localhost:11434/v1")
    assert not stopped_by(Call.SCHEDULER, "127.0.0.1:8786")


def test_the_manual_lists_every_call():
    page = (ROOT / "docs" / "reference.md").read_text().replace("`", "")
    assert [call for call in Call if "| {} | {} |".format(*call.value) not in page] == []
