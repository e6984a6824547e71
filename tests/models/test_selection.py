import pytest

from halfbeat.models.interface import Message, Request
from halfbeat.models.selection import SELECTED_WORDS, selected, selections, split_question

PADDING = " ".join(f"The hedge by path {number} is trimmed each spring." for number in range(40))
FACT = "The city's libraries close at noon."
QUESTION = "When does the library close?"


@pytest.mark.parametrize(
    "messages",
    [
        [("user", f"{PADDING}\n\nQuestion: {QUESTION}\nAnswer:")],
        [("user", f"{PADDING} {QUESTION}")],
        [("user", f"{PADDING}\n{QUESTION} Answer in a few words.")],
        [("user", f"{QUESTION}\n\n{PADDING}")],
        [("user", f"<question>{QUESTION}</question>\n{PADDING}")],
        [("user", f"Q: Is it open?\n{PADDING}\nQ: {QUESTION}")],
        [("system", PADDING), ("user", QUESTION)],
    ],
)
def test_the_question_is_found_wherever_prompts_put_it(messages):
    passages, question = split_question([Message(*message) for message in messages])
    assert question == QUESTION
    assert PADDING in passages and QUESTION not in passages


def test_talk_holds_no_passages():
    assert (
        split_question([Message("system", "Be kind."), Message("user", "I am tired. What should I do?")])
        is None
    )


def test_the_first_selection_has_the_fact_and_all_of_them_have_everything():
    passages = f"{PADDING} {FACT} {PADDING}"
    chosen = list(selections(passages, QUESTION))
    assert FACT in chosen[0]
    assert max(len(each.split()) for each in chosen) <= SELECTED_WORDS
    assert sorted(" ".join(chosen).split()) == sorted(passages.split())


def test_a_selected_request_keeps_its_instructions():
    messages = Message("system", "Be brief."), Message("user", f"{PADDING} {FACT} {PADDING}\n{QUESTION}")
    system, user = selected(Request(messages)).messages
    assert system == messages[0]
    assert FACT in user.text and user.text.endswith(QUESTION) and len(user.text) < len(PADDING)
