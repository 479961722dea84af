"""The generator's rate against a server that takes 100 ms, with 32 requests at a time.

Beside it run the ideal rate and the openai SDK in a plain thread pool, which caches nothing.
"""

import multiprocessing
import os
import sys
import tempfile
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import Any
from unittest.mock import patch

import openai
import pandas as pd

from brittlemap.core.endpoint import Endpoint
from brittlemap.core.files import home
from brittlemap.llm.generator import generate, generator_batch

LATENCY, CONCURRENCY, REQUESTS = 0.1, 32, 1600


def _serve(pipe: Any) -> None:
    sys.path.insert(0, str(Path(__file__).resolve().parents[1] / "tests"))
    from scripted_server import ScriptedServer

    with ScriptedServer(lambda call: time.sleep(LATENCY)) as server:
        pipe.send(server.url)
        pipe.recv()


def concurrency() -> dict[str, float]:
    context = multiprocessing.get_context("spawn")
    ours, theirs = context.Pipe()
    server = context.Process(target=_serve, args=(theirs,), daemon=True)
    server.start()
    try:
        return _rates(Endpoint(model="scripted", base_url=ours.recv(), concurrency=CONCURRENCY))
    finally:
        ours.send("stop")
        server.join()


def _rates(endpoint: Endpoint) -> dict[str, float]:
    questions = [f"What is {number} + 1?" for number in range(REQUESTS)]
    problems = pd.DataFrame({"id": map(str, range(REQUESTS)), "question": questions})
    bodies: list[Any] = [request.body for request in generator_batch(questions, endpoint).requests]
    with openai.OpenAI(api_key="none", base_url=endpoint.base_url) as client:
        create = client.chat.completions.create
        create(**bodies[0])  # finishes the SDK's imports, for both
        start = time.perf_counter()
        with ThreadPoolExecutor(CONCURRENCY) as pool:
            list(pool.map(lambda body: create(**body), bodies))
        peer = REQUESTS / (time.perf_counter() - start)

    (home() / "cache").mkdir(parents=True, exist_ok=True)
    # An empty cache, on the disk that the real one uses.
    with (
        tempfile.TemporaryDirectory(dir=home() / "cache") as scratch,
        patch.dict(os.environ, BRITTLEMAP_HOME=scratch),
    ):
        start, cpu = time.perf_counter(), time.process_time()
        rate = len(generate(problems, endpoint)) / (time.perf_counter() - start)
        cpu = time.process_time() - cpu
    ideal = CONCURRENCY / LATENCY
    return {
        "requests": REQUESTS,
        "ideal_per_second": ideal,
        "requests_per_second": round(rate, 1),
        "share_of_ideal": round(rate / ideal, 3),
        "sdk_alone_share_of_ideal": round(peer / ideal, 3),
        "cpu_ms_per_request": round(1000 * cpu / REQUESTS, 2),
    }
