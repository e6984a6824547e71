import gzip
import json
import math

import pytest

from halfbeat.lab.bench.measures import word_error_rate
from halfbeat.routing.scoring import exact_match, is_right, percentile, token_f1


@pytest.mark.parametrize(
    ("reply", "right"),
    [
        ("The Denver Broncos, I think.", True),
        ("Denver Broncosaurus", False),
        ("Denver", False),
        ("word " * 10 + "Denver Broncos", True),
        ("word " * 11 + "Denver Broncos", False),
    ],
)
def test_right_means_whole_words_within_the_first_twelve(reply, right):
    assert is_right(reply, ["Carolina", "denver broncos"]) is right


def test_word_errors_count_each_kind_once():
    assert word_error_rate([("one ten three four five", "one two three five six")]) == 3 / 5


def test_failures_stay_in_a_percentile():
    times = [100] * 9 + [math.inf]
    assert (percentile(times, 50), percentile(times, 95)) == (100, math.inf)


@pytest.mark.parametrize(
    ("answer", "references", "exact", "f1"),
    [
        ("well-known", ["well known"], False, 0),
        ("3.14", ["314"], True, 1),
        ("The Denver Broncos won the game.", ["Carolina", "Denver Broncos"], False, 2 / 3),
        ("Broncos, Denver", ["Denver Broncos"], False, 1),
        ("café", ["cafe"], False, 0),
        ("go go", ["go"], False, 2 / 3),
        ("", ["."], True, 0),
    ],
)
def test_scores_follow_the_rules_of_squad_v1_1(answer, references, exact, f1):
    assert exact_match(answer, references) is exact
    assert token_f1(answer, references) == pytest.approx(f1)


@pytest.mark.parametrize(
    ("system", "exact", "f1"),
    [("bert-ensemble", 86.2062, 92.1956), ("logistic-regression", 40.1419, 50.9815)],
)
def test_scores_match_the_published_ones(data, system, exact, f1):
    def read(name):
        return json.loads(gzip.decompress((data / "squad" / f"{name}.json.gz").read_bytes()))

    answers = read(f"predictions-{system}")
    questions = [q for a in read("dev-v1.1")["data"] for p in a["paragraphs"] for q in p["qas"]]
    for measure, published in ((exact_match, exact), (token_f1, f1)):
        answered = [q for q in questions if q["id"] in answers]  # The others score 0, and count.
        scores = [measure(answers[q["id"]], [a["text"] for a in q["answers"]]) for q in answered]
        assert round(100 * sum(scores) / len(questions), 4) == published
