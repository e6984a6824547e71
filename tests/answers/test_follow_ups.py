import pytest

from halfbeat.answers.follow_ups import standing_alone


def shared_letters(one, other):
    return len(set(one) & set(other)) / len(set(one) | set(other))


@pytest.mark.parametrize(
    ("asked", "follow_up", "whole"),
    [
        ("When does the building open?", "And when does it close?", "When does the building close?"),
        ("When does the gym open on Mondays?", "What about Sundays?", "When does the gym open on Sundays?"),
        ("When does the gym open?", "And on Sundays?", "When does the gym open on Sundays?"),
        ("Where is the phone booth?", "How much does it cost?", "How much does the phone booth cost?"),
        ("Who founded the company?", "Where was she born?", "Where was Ada Marsh born?"),
        ("Where is the gym?", "Is it possible to bring a dog?", "Is it possible to bring a dog?"),
        ("Where is the gym?", "How much is a day pass?", "How much is a day pass?"),
        ("Which ship won?", "Where was it built?", "Where was Ada Marsh built?"),
        ("", "When does it close?", "When does it close?"),
    ],
)
def test_a_follow_up_is_made_to_stand_alone(asked, follow_up, whole):
    assert standing_alone(follow_up, asked, "Ada Marsh", shared_letters) == whole


@pytest.mark.parametrize(
    ("questions", "answer"),
    [
        (["What time does the building open on weekdays?", "And when does it close?"], "9 pm"),
        (["What time does the building open on weekdays?", "What about Saturdays?"], "9 am"),
    ],
)
def test_follow_ups_are_answered_from_the_documents(call, questions, answer):
    line = call()
    assert answer in [line.write(question) for question in questions][-1]
