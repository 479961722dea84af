"""What a run's explorer costs to open and use: python benchmarks/explorer.py RUN_FOLDER...

Times are CPU seconds of the page's main thread in headless Chromium, the median of three loads.
The peer is a page that holds nothing but Plotly's SVG scatter plot of the same sentences. A
quick run has no map, and so no peer.
"""

import shutil
import sys
import tempfile
from pathlib import Path

import pandas as pd
import plotly.graph_objects as go
from playwright.sync_api import Browser, sync_playwright

import brittlemap

FLAGS = ["--disable-gpu", "--disable-quic", "--disable-background-networking"]
READY = "body:has(#pane h2):not(:has([aria-busy=true]))"
CLICKS = {
    "row": ".account .link >> nth=0",
    "trace": ".card >> nth=0",
    "modes": "#show-modes",
    "mode": "#tree tbody tr >> nth=1",
}


def costs(browser: Browser, file: Path, ready: str, clicks: dict[str, str]) -> dict[str, float]:
    page = browser.new_page(viewport={"width": 1280, "height": 800})
    page.set_default_timeout(600_000)
    session = page.context.new_cdp_session(page)
    session.send("Performance.enable", {"timeDomain": "threadTicks"})
    page.goto(file.as_uri())
    spent: dict[str, float] = {}
    for name, target in {"open": "", **clicks}.items():
        if target:
            page.click(target)
        page.wait_for_selector(ready, state="attached")
        metrics = {m["name"]: m["value"] for m in session.send("Performance.getMetrics")["metrics"]}
        spent[name] = metrics["TaskDuration"] - sum(spent.values())
    page.close()
    return spent


def measure(browser: Browser, run: brittlemap.Run) -> dict[str, float]:
    file, sentences = run.folder / "explorer.html", run["sentences"]
    ours = pd.DataFrame(costs(browser, file, READY, CLICKS) for _ in range(3))
    row = {"sentences": len(sentences), "MB": file.stat().st_size / 1e6} | ours.median().to_dict()
    if "x" not in sentences:
        return row
    with tempfile.TemporaryDirectory() as folder:
        peer = Path(folder) / "scatter.html"
        go.Figure(go.Scatter(x=sentences["x"], y=sentences["y"], mode="markers")).write_html(peer)
        theirs = pd.DataFrame(costs(browser, peer, ".point", {}) for _ in range(3))
    return row | {"map / peer": (row["open"] + row["modes"]) / theirs["open"].median()}


if __name__ == "__main__":
    with sync_playwright() as playwright:
        chromium = playwright.chromium.launch(executable_path=shutil.which("chromium"), args=FLAGS)
        rows = {name: measure(chromium, brittlemap.open_run(name)) for name in sys.argv[1:]}
    print(pd.DataFrame(rows).T.round(2).to_string())
