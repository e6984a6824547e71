from concurrent.futures import ThreadPoolExecutor

import pytest

from halfbeat import InputError, SettingError
from halfbeat.answers.mended_file import MendedAnswer, MendedFile

VERSION_1 = """# Checked in March.
version = 1

[[answers]]
question = "Is there a sauna?"  # Asked a lot.
answer = "We have no sauna."

# Ask the landlord.
[[answers]]
questions = ["Can I bring a cat?", "Are rabbits allowed?"]
answer = "Only dogs may come."
"""


def answer(text, *questions):
    return MendedAnswer(questions=questions, answer=text)


@pytest.fixture
def file(tmp_path):
    (path := tmp_path / "answers.toml").write_text(VERSION_1)
    return MendedFile(path)


def test_saving_keeps_comments_and_gives_each_question_one_answer(file):
    file.save(answer('Rabbits are "welcome".\n[[answers]]', "are RABBITS allowed"))
    file.save(answer("The sauna is new.", "is there a sauna", "Any steam room?"))
    assert MendedFile(file.path).answers == (
        answer("The sauna is new.", "is there a sauna", "Any steam room?"),
        answer("Only dogs may come.", "Can I bring a cat?"),
        answer('Rabbits are "welcome". [[answers]]', "are RABBITS allowed"),
    )
    file.delete(file.answers[0].id)
    assert "# Ask the landlord.\n[[answers]]" in file.path.read_text()
    for each in file.answers:
        file.delete(each.id)
    assert file.answers == ()
    file.save(answer("Yes.", "Is it on?"))
    assert file.answer_to("is it on").answer == "Yes."
    assert file.path.read_text().startswith("# Checked in March.")


def test_a_change_by_hand_holds_at_once_and_a_slip_loses_nothing(file):
    file.path.write_text(VERSION_1.replace("no sauna", "a sauna"), "utf-16")
    assert file.answer_to("is there a sauna").answer == "We have a sauna."
    file.path.write_text(broken := VERSION_1.replace('come."', "come."))
    assert file.answer_to("is there a sauna").answer == "We have a sauna."
    assert "line 11" in file.problem
    with pytest.raises(InputError, match="line 11"):
        file.save(answer("Yes.", "Is it on?"))
    assert file.path.read_text() == broken
    with pytest.raises(SettingError, match="line 11"):
        MendedFile(file.path)
    file.path.unlink()
    assert (file.answers, file.problem) == ((), "")


def test_writers_at_the_same_moment_all_keep_their_answers(tmp_path):
    def save(number):
        MendedFile(tmp_path / "answers.toml").save(answer("Yes.", f"Is it {number}?"))

    with ThreadPoolExecutor(8) as pool:
        list(pool.map(save, range(8)))
    assert len(MendedFile(tmp_path / "answers.toml").answers) == 8
