import gzip
import json
import math

import pytest

from halfbeat.scoring import is_right, percentile, token_f1, word_errors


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
    assert word_errors(list("axcde"), list("abcef")) == 3


def test_failures_stay_in_a_percentile():
    times = [100] * 9 + [math.inf]
    assert (percentile(times, 50), percentile(times, 95)) == (100, math.inf)


@pytest.mark.parametrize(("system", "f1"), [("bert-ensemble", 92.1956), ("logistic-regression", 50.9815)])
def test_f1_matches_the_published_scores(data, system, f1):
    def read(name):
        return json.loads(gzip.decompress((data / "squad" / f"{name}.json.gz").read_bytes()))

    answers = read(f"predictions-{system}")
    questions = [q for a in read("dev-v1.1")["data"] for p in a["paragraphs"] for q in p["qas"]]
    scores = [token_f1(answers.get(q["id"], ""), [a["text"] for a in q["answers"]]) for q in questions]
    assert 100 * sum(scores) / len(scores) == pytest.approx(f1, abs=1e-3)
