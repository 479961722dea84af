"""The book's entries, and the labels of operations and clusters."""

import random

import numpy as np
import pytest
from test_modes import made, rows_by_label

import brittlemap as bm
from brittlemap.modes.labels import label_clusters

PEOPLE = ["Ilse", "Tariq", "Noor", "Bruno", "Wen", "Odile"]
STEPS = {
    "left": "{a} has {n} - 3 = 4 {thing} remaining.",
    "unknown": "Let x be the number of {thing}.",
    "unlisted": "{a} marinates the {thing} with {b} overnight.",
}
UNLISTED = "writing “A marinates the … with B overnight” or the like"


@pytest.fixture(scope="module")
def traces():
    """Every problem has each step once, about things that no other problem has."""
    chance, steps, questions = random.Random(0), [], []
    for n in range(60):
        thing, (a, b) = "".join(chance.choices("bcdfgklmnpr", k=6)), chance.sample(PEOPLE, 2)
        steps.append([text.format(a=a, b=b, n=n + 7, thing=thing) for text in STEPS.values()])
        questions.append(f"Do {a} and {b} have {thing}?")
    return made(steps, question=questions)


def leaves(traces, **options):
    """The finest operation of each of STEPS."""
    modes = bm.find_modes(traces, **options)
    assert modes.table["label"].is_unique
    return modes.table.loc[modes.place(traces).leaf[: len(STEPS)]].set_axis(list(STEPS))


def test_an_operation_shows_a_sentence_without_its_story_after_an_entry_that_covers_it(traces):
    found = leaves(traces)
    assert found["named_by"].tolist() == ["entry", "entry", "sentence"]
    assert found["label"]["unknown"] == "introducing an unknown, as in “let x be the number of …”"
    assert found["label"]["unlisted"] == UNLISTED


def test_a_labeller_names_operations_from_contrasting_sentences_and_changes_no_mode(traces):
    seen = []

    def labeller(samples):
        seen.extend(samples)
        return ["" if "marinates" in sample[0] else "Arithmetic" for sample in samples]

    found = leaves(traces, labeller=labeller)
    assert found["named_by"].tolist() == ["labeller", "labeller", "sentence"]
    assert found["label"][:2].str.startswith("arithmetic").all()
    assert found["label"]["unlisted"] == UNLISTED
    assert found["mode_id"].equals(leaves(traces)["mode_id"])
    assert {(len(sample), len(sample.others)) for sample in seen} == {(12, 6)}
    assert not any(set(sample) & set(sample.others) for sample in seen)


@pytest.mark.parametrize(("sharing", "lead"), [(8, "sharing out equally"), (7, "writing about")])
def test_an_entry_names_a_group_only_if_it_covers_four_fifths(sharing, lead):
    texts = ["Cut the cake evenly."] * sharing + ["Cut the cake."] * (10 - sharing)
    assert label_clusters(texts, np.zeros(10, int), None, 0)[0].startswith(lead)


def test_a_clusters_label_depends_on_its_texts_alone(traces):
    texts, ids = bm.sentences(traces)["text"].to_numpy(object), np.tile([0, 1, 2], len(traces))
    labels = label_clusters(texts.tolist(), ids, None, 0)
    assert labels[2] == "writing about “marinates” and “overnight”"
    order = np.random.default_rng(0).permutation(len(texts))
    renumbered = np.array([1, -1, 0])[ids[order]]
    assert label_clusters(texts[order].tolist(), renumbered, None, 1) == [labels[2], labels[0]]
    assert label_clusters(texts.tolist(), np.full(len(texts), -1), None, 0) == []


def test_a_clusters_label_keeps_its_subject_and_no_other_word_of_a_story():
    topical = [f"So {a} has {n} + 1 = 9 {a.lower()}ish marbles." for n, a in enumerate(PEOPLE)]
    others = [f"So {n} + 1 = 9." for n in range(1000)]
    labels = label_clusters(topical + others, np.repeat([0, -1], [6, 1000]), None, 0)
    assert labels == ["adding, about “marbles”"]
    wordless = label_clusters(topical + others, np.repeat([-1, 0], [6, 1000]), None, 0)
    assert wordless == ["adding, as in “N + N = N”"]


def test_a_labeller_of_clusters_gets_the_sample_that_paid_replies_are_stored_under(traces):
    texts, ids = bm.sentences(traces)["text"].tolist(), np.tile([0, -1, -1], len(traces))
    rows = [row for row in np.random.default_rng(0).permutation(len(texts)) if ids[row] == 0][:12]
    sent = label_clusters(texts, ids, lambda samples: list(map("|".join, samples)), 0)
    assert sent == ["|".join(texts[row] for row in rows)]


@pytest.mark.parametrize("texts", [["..."] * 6, ["所以还剩四个。"] * 6, [""] * 6])
def test_sentences_without_english_words_still_get_labels(texts):
    labels = label_clusters(texts, np.array([0, 0, 0, 1, 1, 1]), None, 0)
    assert len(labels) == 2 and all(labels)


ENTRIES = {  # a sentence that is in each, and one with a like word that is not
    "introducing an unknown": (r"Let \( x \) be her age.", "Let it be."),
    "rounding or estimating": ("We round it up to a whole box.", "The round trip is long."),
    "speaking of what is left": ("She has 4 apples left.", "Turn left at the door."),
    "speaking of divisibility": ("It is a multiple of three.", "There are multiple doors."),
    "splitting into cases": ("Case 2: it is odd.", "She buys a case of soda."),
}


def test_an_entry_is_the_mode_of_just_the_sentences_that_match_it():
    texts = [text for pair in ENTRIES.values() for text in pair]
    found = rows_by_label(texts * 2, "step")
    for at, label in enumerate(ENTRIES):
        assert found[label] == [2 * at, 2 * at + len(texts)], label


ACTS = [
    ("Okay, so I have this puzzle about five houses.", "restating the problem"),
    ("First, I'll sort the clues by house.", "planning the next step"),
    ("Alternatively, I could work from the end.", "trying another approach"),
    ("I remember that water boils lower at altitude.", "recalling a fact or a given"),
    ("The red house is on the corner.", "stating a plain fact"),
    ("So 12 * 4 = 48.", "calculating"),
    ("Hmm, I’m not sure about that.", "voicing doubt"),
    ("Wait, no, I misread the third clue.", "taking back a step"),
    ("Wait, let me double-check the sum.", "checking its work"),
    ("Therefore the cat lives next door.", "drawing a conclusion"),
    ("So the answer is \\boxed{3}.", "giving a final answer"),
    ("There is no even number in the list.", "concluding that something is not there"),
    ("Clue 4:", None),
]


def test_a_sentence_of_a_long_trace_has_one_act_at_most():
    traces = made([[text for text, _ in ACTS] * 3] * 4)
    modes = bm.find_modes(traces)
    acts = modes.table.query("kind == 'act' and is_leaf")
    held = modes.place(traces).holds[: len(ACTS), acts.index].toarray()
    found = [acts["label"][row].tolist() for row in held]
    assert found == [[act] if act else [] for _, act in ACTS]
