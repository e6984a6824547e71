from halfbeat.lab.bench.answers.run import bench_answers
from halfbeat.lab.questions.cases import CallerQuestion, Collection


def test_a_run_grades_calls_to_a_real_server_beside_the_stock_reader(tmp_path):
    page = "# Ferry\n\nAn adult ticket costs $12.\n\n## Children\n\nA child's ticket costs $5.\n"
    (tmp_path / "ferry.md").write_text(page, encoding="utf-8")
    adult = "How much is an adult ticket?"
    cases = [
        CallerQuestion(kind="fact", question=adult, must=[["$12"]]),
        CallerQuestion(kind="fact", question=adult, must=[["$99"]]),
        CallerQuestion(kind="follow_up", earlier=[adult], question="And for a child?", must=[["$5"]]),
        CallerQuestion(kind="off_topic", question="What is the capital of France?"),
    ]
    report = bench_answers([Collection("ferry", tmp_path, cases)], None, None, stock=True)
    assert [each["grade"] for each in report["details"]] == ["right", "wrong", "right", "right"]
    assert report["halfbeat"][-1] == {"kind": "all", "n": 4, "right": 0.75, "declined": 0, "wrong": 0.25}
    assert report["stock_reader"][-2] == {"kind": "off_topic", "n": 1, "right": 0, "declined": 0, "wrong": 1}
    assert report["replies"][0]["with_unwritten_words"] == 0
