import json
import os
from concurrent.futures import ThreadPoolExecutor
from hashlib import sha256

import numpy as np
import onnx
import onnxruntime
import pytest
from onnx import TensorProto, helper, numpy_helper

from brittlemap import BrittlemapError, embed
from brittlemap.embedding import vectorcache
from brittlemap.embedding.local import DEFAULT_MODEL, LocalEmbedder, model_folder
from brittlemap.embedding.vectorcache import cached_vectors

TEXTS = [f"Crate {n} holds {n * 7} pears{', all ripe' * (n % 3)}." for n in range(60)]


@pytest.fixture(autouse=True)
def home(tmp_path, monkeypatch):
    monkeypatch.setenv("BRITTLEMAP_HOME", str(tmp_path / "home"))
    return tmp_path / "home"


class Counter:
    """An embedder that remembers what it was asked, and can be interrupted."""

    def __init__(self, stop_after=None):
        self.seen, self.stop_after = [], stop_after

    def __call__(self, texts):
        if len(self.seen) == self.stop_after:
            raise KeyboardInterrupt
        self.seen += texts
        return np.array([[len(text), sum(map(ord, text))] for text in texts], dtype=float)


def test_embed_normalises_and_asks_once_for_each_text(monkeypatch):
    monkeypatch.setattr("brittlemap.embedding.vectors.TEXTS_PER_CALL", 7)
    texts, counter = TEXTS[::-1] + TEXTS[:20], Counter()
    vectors, raw = embed(texts, counter), Counter()(texts)
    assert counter.seen == sorted(TEXTS) and vectors.dtype == np.float32
    np.testing.assert_allclose(vectors, raw / np.linalg.norm(raw, axis=1)[:, None], rtol=1e-6)


def test_no_texts_and_zero_vectors_are_valid():
    assert len(embed([], Counter())) == 0
    assert embed([""], Counter()).tolist() == [[0, 0]]


@pytest.mark.parametrize(
    "reply, message", [([[1.0]], "one vector a text"), ([[1.0], [np.nan]], "NaN.*'b'")]
)
def test_a_bad_embedder_is_named(reply, message):
    with pytest.raises(BrittlemapError, match=message):
        embed(["a", "b"], lambda texts: np.array(reply))


def test_cache_computes_only_new_texts_for_its_key():
    cached_vectors(TEXTS[:40], Counter(), "one")
    texts, counter = [*TEXTS, TEXTS[0], TEXTS[-1], "\ud800"], Counter()
    assert (cached_vectors(texts, counter, "one") == Counter()(texts)).all()
    assert sorted(counter.seen) == sorted([*TEXTS[40:], "\ud800"])
    cached_vectors(TEXTS, other := Counter(), "two")
    assert len(other.seen) == len(TEXTS)


def test_hashes_that_end_in_zero_bytes_are_found():
    text = next(str(n) for n in range(9999) if vectorcache._hash(str(n)).endswith(b"\0"))
    cached_vectors([text], Counter(), "key")
    assert cached_vectors([text], Counter(stop_after=0), "key").shape == (1, 2)


def test_an_interrupted_run_keeps_what_it_finished(monkeypatch):
    monkeypatch.setattr(vectorcache, "SHARD_ROWS", 10)
    with pytest.raises(KeyboardInterrupt):
        cached_vectors(TEXTS, Counter(stop_after=30), "key")
    assert (cached_vectors(TEXTS, rest := Counter(), "key") == Counter()(TEXTS)).all()
    assert len(rest.seen) == 30


@pytest.mark.parametrize(
    "damage", [lambda b: b"", lambda b: b[:-200], lambda b: b[:1500] + b"??" + b[1502:]]
)
def test_a_damaged_shard_is_embedded_again(home, capsys, damage):
    cached_vectors(TEXTS, Counter(), "key")
    (shard,) = home.rglob("*.npz")
    shard.write_bytes(damage(shard.read_bytes()))
    assert (cached_vectors(TEXTS, Counter(), "key") == Counter()(TEXTS)).all()
    assert "damaged" in capsys.readouterr().err
    cached_vectors(TEXTS, Counter(stop_after=0), "key")
    assert "damaged" not in capsys.readouterr().err


def test_runs_can_share_a_cache(monkeypatch):
    monkeypatch.setattr(vectorcache, "SHARD_ROWS", 3)
    with ThreadPoolExecutor(4) as pool:
        results = list(pool.map(lambda n: cached_vectors(TEXTS[n:], Counter(), "key"), range(4)))
    assert all((result == Counter()(TEXTS[n:])).all() for n, result in enumerate(results))
    assert (cached_vectors(TEXTS, Counter(stop_after=0), "key") == results[0]).all()


def test_a_cache_that_cannot_be_written_names_the_fix(home):
    home.write_text("a file, not a folder")
    with pytest.raises(BrittlemapError, match="BRITTLEMAP_HOME"):
        cached_vectors(TEXTS, Counter(), "key")


def raw(texts, model):
    return embed(texts, str(model), normalise=False)


@pytest.fixture
def hub(monkeypatch):
    """The requests that a Hub which cannot be reached was sent."""
    requests = []

    def unreachable(*arguments, **options):
        requests.append(arguments)
        raise OSError("no network")

    for switch in ("BRITTLEMAP_OFFLINE", "HF_HUB_OFFLINE"):
        monkeypatch.delenv(switch, raising=False)
    monkeypatch.setattr("huggingface_hub.get_hf_file_metadata", unreachable)
    monkeypatch.setattr("huggingface_hub.snapshot_download", unreachable)
    return requests


@pytest.fixture
def folder(tmp_path):
    """A model whose state for a token is that token's axis."""
    folder = tmp_path / "model"
    (folder / "1_Pooling").mkdir(parents=True)
    graph = helper.make_graph(
        [helper.make_node("Gather", ["axes", "input_ids"], ["states"])],
        "toy",
        [helper.make_tensor_value_info("input_ids", TensorProto.INT64, ["batch", "tokens"])],
        [helper.make_tensor_value_info("states", TensorProto.FLOAT, None)],
        [numpy_helper.from_array(np.eye(3, dtype=np.float32), "axes")],
    )
    model = helper.make_model(graph, ir_version=7, opset_imports=[helper.make_opsetid("", 13)])
    onnx.save(model, folder / "model.onnx")
    words = {"type": "WordLevel", "vocab": {"a": 0, "b": 1, "?": 2}, "unk_token": "?"}
    spec = {"version": "1.0", "added_tokens": [], "pre_tokenizer": {"type": "Whitespace"}}
    (folder / "tokenizer.json").write_text(json.dumps(spec | {"model": words}))
    return folder


def test_a_folders_pooling_and_limit_are_used_and_key_the_cache(folder):
    def vector():
        return raw(["b a a a"], folder)[0].tolist()

    assert vector() == [0.75, 0.25, 0]
    (folder / "sentence_bert_config.json").write_text('{"max_seq_length": 2}')
    assert vector() == [0.5, 0.5, 0]
    (folder / "1_Pooling/config.json").write_text('{"pooling_mode_cls_token": true}')
    assert vector() == [0, 1, 0]


@pytest.mark.parametrize(
    "name, content, message",
    [
        ("model.onnx", None, "exported to ONNX"),
        ("model.onnx", "junk", "Cannot load .*model.onnx"),
        ("tokenizer.json", "{", "Cannot load .*tokenizer.json"),
        ("tokenizer.json", "{}", "Cannot load .*tokenizer.json"),
        ("1_Pooling/config.json", '{"pooling_mode_lasttoken": true}', "lasttoken pooling"),
        ("modules.json", '[{"path": "2_Dense", "type": "models.Dense"}]', "Dense layer"),
        ("config.json", '{"_name_or_path": "intfloat/e5-small-v2"}', "needs a prefix"),
        ("README.md", "```\nencode(['query: a', 'passage: b'])\n```", "needs a prefix"),
    ],
)
def test_an_unusable_folder_is_explained(folder, name, content, message):
    (folder / name).write_text(content) if content else (folder / name).unlink()
    with pytest.raises(BrittlemapError, match=message):
        raw(["a"], folder)


def test_pooling_that_only_the_card_states_is_used_and_a_guess_is_announced(folder, capsys):
    assert raw(["b a"], folder).tolist() == [[0.5, 0.5, 0]]
    assert "states no pooling" in capsys.readouterr().err
    (folder / "README.md").write_text("await extractor(texts, { pooling: 'cls' });")
    assert raw(["b a"], folder).tolist() == [[0, 1, 0]]
    assert not capsys.readouterr().err


def test_a_models_prefix_is_used_and_keys_the_cache(folder):
    assert raw(["a"], folder).tolist() == [[1, 0, 0]]
    prompts = {"prompts": {"query": "? ", "any": "b "}, "default_prompt_name": "any"}
    (folder / "config_sentence_transformers.json").write_text(json.dumps(prompts))
    assert raw(["a"], folder).tolist() == [[0.5, 0.5, 0]]


def test_an_export_that_holds_its_dense_layer_is_read_at_its_end(folder):
    model = onnx.load(folder / "model.onnx")
    model.graph.node.extend(
        [
            helper.make_node("ReduceMean", ["states"], ["mean"], axes=[1], keepdims=0),
            helper.make_node("Neg", ["mean"], ["sentence_embedding"]),
        ]
    )
    pooled = helper.make_tensor_value_info("sentence_embedding", TensorProto.FLOAT, None)
    model.graph.output.append(pooled)
    onnx.save(model, folder / "model.onnx")
    (folder / "2_Dense").mkdir()
    assert raw(["b a"], folder).tolist() == [[-0.5, -0.5, 0]]


def test_external_weights_are_downloaded_and_key_the_cache(folder, tmp_path, hub, monkeypatch):
    model = onnx.load(folder / "model.onnx")
    outside = {"location": "model.onnx_data", "size_threshold": 0}
    onnx.save(model, folder / "model.onnx", save_as_external_data=True, **outside)
    snapshot = tmp_path / "snapshot"
    snapshot.mkdir()

    def download(model, revision, allow_patterns):
        for path in (path for pattern in allow_patterns for path in folder.glob(pattern)):
            (snapshot / path.name).unlink(missing_ok=True)
            (snapshot / path.name).symlink_to(path)  # as the Hub's cache does
        return snapshot

    monkeypatch.setattr("huggingface_hub.get_hf_file_metadata", lambda url, timeout: None)
    monkeypatch.setattr("huggingface_hub.snapshot_download", download)
    assert raw(["a"], "someone/large").tolist() == [[1, 0, 0]]
    (folder / "model.onnx_data").write_bytes((2 * np.eye(3, dtype=np.float32)).tobytes())
    assert raw(["a"], "someone/large").tolist() == [[2, 0, 0]]
    (folder / "model.onnx_data").unlink()
    with pytest.raises(BrittlemapError, match="model.onnx_data, which is missing"):
        raw(["a"], folder)


def test_a_local_models_vectors_are_found_under_the_key_of_format_1(folder):
    names = ("model.onnx", "tokenizer.json")
    hashes = [sha256((folder / name).read_bytes()).hexdigest() for name in names]
    cached_vectors(["a"], lambda texts: [[7, 8, 9]], json.dumps([1, *hashes, 256, "mean"]))
    assert raw(["a"], folder).tolist() == [[7, 8, 9]]


def test_telemetry_is_off_before_a_model_is_loaded(folder, monkeypatch):
    calls, load = [], onnxruntime.InferenceSession
    monkeypatch.setattr(onnxruntime, "disable_telemetry_events", lambda: calls.append("off"))
    monkeypatch.setattr(
        onnxruntime, "InferenceSession", lambda *a: calls.append("load") or load(*a)
    )
    raw(["a"], folder)
    assert calls == ["off", "load"]


def test_a_model_that_cannot_be_had_costs_one_request(hub):
    with pytest.raises(BrittlemapError, match="'nobody/nothing'.*no network"):
        embed(["a"], "nobody/nothing")
    assert len(hub) == 1


@pytest.mark.parametrize("switch", ["BRITTLEMAP_OFFLINE", "HF_HUB_OFFLINE"])
def test_offline_a_missing_model_costs_no_request(hub, monkeypatch, switch):
    monkeypatch.setenv(switch, "1")
    with pytest.raises(BrittlemapError, match=f"'nobody/nothing'.*{switch}"):
        embed(["a"], "nobody/nothing")
    assert not hub


@pytest.fixture(scope="module")
def minilm():
    try:
        return model_folder(DEFAULT_MODEL)
    except BrittlemapError as error:
        if os.environ.get("CI"):
            raise
        pytest.skip(f"needs the embedding model: {error}")


def test_a_vector_does_not_depend_on_its_batch(minilm, tmp_path, monkeypatch):
    texts = [*TEXTS, "", "word " * 900, "\ud800 π ≈ 3.14"]
    together = embed(texts)
    monkeypatch.setenv("BRITTLEMAP_HOME", str(tmp_path / "another"))
    embedder = LocalEmbedder()
    alone = np.concatenate([embed([text], embedder) for text in texts])
    np.testing.assert_allclose(alone, together, rtol=0, atol=1e-6)


def test_vectors_agree_with_those_of_other_processors(minilm):
    recorded = [
        [0.079998, 0.068386, -0.012928, 0.005657],
        [0.064517, -0.080442, -0.033591, 0.045553],
    ]
    vectors = embed(["Crate 3 holds 21 pears.", "Half of 18 is 9, so 9 remain."])
    np.testing.assert_allclose(vectors[:, ::96], recorded, rtol=0, atol=1e-5)


def test_vectors_stored_in_8_bits_are_not_used(minilm):
    names = ("onnx/model.onnx", "tokenizer.json")
    hashes = [sha256((minilm / name).read_bytes()).hexdigest() for name in names]
    cached_vectors(["a"], lambda texts: np.ones((1, 384)), json.dumps([1, *hashes, 256, "mean"]))
    assert embed(["a"]).std() > 0.01


def test_a_downloaded_model_needs_no_network_and_knows_meaning(minilm, hub):
    texts = ["Add the two prices.", "Sum both costs.", "The train leaves at noon."]
    first, alike, unlike = embed(texts)
    assert first @ alike > first @ unlike + 0.3 and not hub
