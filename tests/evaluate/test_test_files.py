import openpyxl
import pytest

from halfbeat import InputError
from halfbeat.evaluate.testing.cases import ScriptedCall
from halfbeat.evaluate.testing.conversation_file import save_conversation
from halfbeat.evaluate.testing.question_file import save_question_tests
from halfbeat.evaluate.testing.run import read_tests

ROWS = [("How much is it?", "£7"), ("Open, or shut?", "Open")]
SAVED_AS = {
    "clean": b'question,answer\nHow much is it?,\xc2\xa37\n"Open, or shut?",Open\n',
    "semicolons": b"Our tests\r\n\r\nNote;Answer ;QUESTION\r\nx;\xa37;How much is it?\r\n"
    b";;\r\n;Open;Open, or shut?",
    "tabs": "Question\tExpected answer\nHow much is it?\t£7\nOpen, or shut?\tOpen\n".encode("utf-16"),
    "two lines": 'question,answer\n"How much\nis it?","£7"\n"Open, or shut?",Open\n\n\n'.encode("utf-8-sig"),
}


def rows(file):
    return [(test.turns[0].caller, *test.turns[0].any_of) for test in read_tests(file)]


@pytest.mark.parametrize("form", SAVED_AS)
def test_a_spreadsheet_is_read_and_added_to_however_it_was_saved(form, tmp_path):
    (file := tmp_path / "tests.csv").write_bytes(SAVED_AS[form])
    assert rows(file) == ROWS
    save_question_tests(file, ["=1+1, or; what?"], 'It is "two".')
    save_question_tests(file, ["how much is it"], "It is £8.")
    assert rows(file) == [("How much is it?", "It is £8."), ROWS[1], ("=1+1, or; what?", 'It is "two".')]
    assert "'=1+1" in (text := file.read_text("utf-8-sig"))
    assert form != "semicolons" or text.startswith("Our tests\n\nNote;Answer ;QUESTION\nx;It is £8.;How")


def test_a_workbook_gives_its_cells_as_they_are_shown(tmp_path):
    book = openpyxl.Workbook()
    book.active.append(["Read me first"])
    sheet = book.create_sheet()
    for row in (["Our tests"], [], ["Question", "Answer"], [ROWS[0][0], 7], ROWS[1]):
        sheet.append(row)
    sheet["B4"].number_format = '"£"0'
    book.save(file := tmp_path / "tests.xlsx")
    assert rows(file) == ROWS
    sheet.append(["And this?"])
    book.save(file)
    with pytest.raises(InputError, match="line 6, column Answer: it is empty"):
        read_tests(file)


def test_yaml_keeps_the_words_that_were_typed(tmp_path):
    (file := tmp_path / "calls.yml").write_text(
        "# Mine.\n- turns:\n  - caller:\xa0No\n    agent: 7:30\n    calls:\n      tool: find\n"
        "      arguments: {order: 04172, day: 2026-03-02, seats: 4, paid: true}",
        "utf-8",
    )
    [turn] = (first := read_tests(file)[0]).turns
    assert (turn.caller, turn.agent) == ("No", ("7:30",))
    assert turn.calls[0].arguments == {"order": "04172", "day": "2026-03-02", "seats": 4, "paid": True}
    calls = [{"tool": "find", "arguments": {"code": "12"}, "result": {"paid": False}}]
    turns = [{"caller": "!!python/name: a\n---\n- b", "not": "null"}, {"keys": "012#", "calls": calls}]
    saved = ScriptedCall.model_validate({"at": "2026-03-02T10:00:00Z", "phone": "+1555", "turns": turns})
    save_conversation(file, saved)
    save_conversation(file, saved)
    assert read_tests(file) == [first, saved]
    assert file.read_text("utf-8").startswith("# Mine.\n")


@pytest.mark.parametrize(
    ("name", "text", "message"),
    [
        ("a.csv", "question,answer\nWhen?,\n", r"line 2, column answer: it is empty.*\(declined\)"),
        ("a.csv", "question,reply\nWhen?,Now\n", "no column named answer"),
        ("a.csv", "question,answer\n", "no rows"),
        ("a.yaml", "", "no conversation"),
        ("a.yaml", "turns:\n- caller: Note: this", "line 2: .*quote text"),
        ("a.yaml", "at: 02/03/2026\nturns:\n- caller: Hi", "like 2026-03-02"),
        ("a.yaml", "turns:\n- caller: Hi\n  caller: Bye", "line 3: caller is given twice"),
        ("a.yaml", "turns:\n- caller: Hi\n  agnet: Hello", "conversation 1: Unknown field turns.1.agnet"),
        ("a.yaml", "turns:\n- agent: Hello", "either caller or keys"),
        ("a.yaml", "turns: !!python/object/apply:os.getcwd []", "line 1"),
    ],
)
def test_a_faulty_file_is_refused_with_its_cause(name, text, message, tmp_path):
    (file := tmp_path / name).write_text(text)
    with pytest.raises(InputError, match=message):
        read_tests(file)
