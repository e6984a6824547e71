import gzip
import json

import pytest

from halfbeat.documents.files import HANDBOOK, find_documents, read_passages
from halfbeat.documents.squad import Question
from halfbeat.errors import HalfbeatError
from halfbeat.evaluate.rag.material import material, read_questions


def squad(*articles):
    def article(title, context, answers):
        asked = {"question": "Who, then?", "answers": [{"text": text} for text in answers]}
        return {"title": title, "paragraphs": [{"context": context, "qas": [asked]}]}

    return json.dumps({"data": [article(*one) for one in articles]})


@pytest.mark.parametrize(
    ("name", "text"),
    [
        ("q.jsonl", '{"question": "Who, then?", "answers": ["Zoë", 7]}'),
        (
            "q.jsonl",
            '{"Query": "Who,\\nthen?", "answers": {"text": ["Zoe\\u0308", "7"], "answer_start": [1]}}',
        ),
        ("q.csv", 'question,answer\n"Who, then?",Zoë\n"Who, then?",7\x00\n'),
        ("q.csv", '\ufeffMy questions\r\n\r\nQuestion;Ground Truth\r\nWho, then?;"[""Zoë"", ""7""]"\r\n'),
        ("q.csv", 'question,answer\n"Who, then?",Zoë\n"Who, then?",7\nTotal,7\n'),
        ("q.csv", "No.|Question|Answer\n1|Who, then?|Zoë\n2|Who, then?|7\nTOTAL||2\n"),
        ("q.tsv", "question\tanswers\nWho, then?\t['Zoë', '7']\n"),
        ("q.json", "\ufeff" + squad(("A", "Zoë is 7.", ["Zoë", "7", "Zoë"]), ("B", "No one.", []))),
        ("q.json.gz", squad(("A", "Zoë is 7.", ["Zoë", "7"]))),
    ],
)
def test_every_form_gives_the_same_question(tmp_path, name, text):
    (path := tmp_path / name).write_bytes(gzip.compress(text.encode()) if "gz" in name else text.encode())
    assert read_questions(path)[0] == [Question("Who, then?", ("Zoë", "7"))]


@pytest.mark.parametrize(
    ("name", "text", "said"),
    [
        ("q.csv", "question,answer\nWho?,Ann\nWhen?,\n", "line 3, column answer: it is empty"),
        ("q.csv", "question,answer\nWho?,[]\n", "line 2, column answer: it is empty"),
        ("q.csv", "question,answer\n,Ann\n", "line 2, column question: it is empty"),
        ("q.csv", f"question,answer\n{'Who? ' * 200},Ann\n", "line 2, column question: it is over 800"),
        ("q.csv", "question,notes\nWho?,Ann\n", "no column named answers"),
        ("q.jsonl", '{"question": "Who?", "answer": {"a": 1}}', "line 1, column answer: it is an object"),
        ("q.json", '{"data": [{"paragraphs": [{"qas": []}]}]}', "data.0.paragraphs.0.context"),
        ("q.json", '{"data":\n [}', "line 2 column 3"),
        ("q.json", squad(("A", "No one.", [])), "no question with an answer"),
        ("q.json.gz", "{}", "Cannot unzip"),
    ],
)
def test_a_bad_file_is_told_where(tmp_path, name, text, said):
    (path := tmp_path / name).write_text(text)
    with pytest.raises(HalfbeatError, match=said):
        read_questions(path)


def test_passages_in_the_file_are_the_documents_whatever_their_titles(tmp_path, monkeypatch):
    monkeypatch.setenv("HALFBEAT_CACHE", str(tmp_path))
    titles = ["../up", ".hidden", "Same", "same", "x" * 300]
    (path := tmp_path / "q.json").write_text(squad(*((t, f"Fact {n}.", ["x"]) for n, t in enumerate(titles))))
    files, _ = find_documents(material(questions=path).docs)
    texts = sorted(passage.text for file in files for passage in read_passages(file))
    assert texts == [f"Fact {n}." for n in range(5)]


def test_the_seed_draws_the_questions():
    assert material(count=5, seed=1) == material(count=5, seed=1) != material(count=5, seed=2)


def test_documents_need_questions_of_their_own():
    with pytest.raises(HalfbeatError, match="--questions"):
        material(docs=HANDBOOK)
