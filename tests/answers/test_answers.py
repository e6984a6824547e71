import pytest

from halfbeat import Agent, InputError
from halfbeat.answers.answerer import as_reply
from halfbeat.dialogue.clauses import in_clauses
from halfbeat.documents.handbook_questions import handbook_questions
from halfbeat.routing.scoring import is_right

GENERAL = "What is the capital of France?"


def test_most_handbook_questions_are_answered_right(agent):
    questions = handbook_questions()
    assert sum(is_right(agent.ask(each.text).reply, each.answers) for each in questions) >= 0.75 * len(
        questions
    )


def test_a_reply_puts_the_answer_first_and_names_its_source(agent):
    answer = agent.ask("What time does the building open on weekdays?")
    assert answer.reply == "At 7 am, according to the opening hours document."
    assert [source.file for source in answer.sources] == ["opening-hours.md"]


@pytest.mark.parametrize(
    "question", [GENERAL, "who won the world cup in 2018", "Tell me the boiling point of lead."]
)
def test_a_fact_that_the_documents_lack_is_declined(agent, question):
    answer = agent.ask(question)
    assert (answer.declined, answer.sources) == (True, ())
    assert answer.reply.startswith("I don't know")


@pytest.mark.parametrize(
    "text",
    [
        "Hello there, how are you today?",
        "Thanks so much!",
        "That's good to know.",
        "What are you called?",
        "I really enjoyed my time in the meeting room.",
    ],
)
def test_small_talk_goes_to_the_planner(agent, text):
    answer = agent.ask(text)
    assert (answer.model, answer.declined) == ("planner", False)
    assert answer.reply


@pytest.mark.parametrize(
    "text", ["What's your address?", "Where are you located?", "What's your fax number?", "Who's your CEO?"]
)
def test_facts_about_the_organisation_are_never_left_to_the_planner(agent, text):
    assert agent.ask(text).model == "worker"


def test_the_planner_does_not_make_up_an_address(agent):
    assert not any(map(str.isdigit, agent.ask("Water address").reply))


@pytest.mark.parametrize("options", [{"docs": None}, {"settings": {"general_answers": True}}])
def test_general_questions_are_answered_when_allowed(options):
    assert "Paris" in Agent(**options).ask(GENERAL).reply


@pytest.mark.parametrize(
    ("question", "message"), [(" ", "empty"), ("why " * 600, "2,000 characters")], ids=range(2)
)
def test_a_bad_question_is_refused(agent, question, message):
    with pytest.raises(InputError, match=message):
        agent.ask(question)


@pytest.mark.parametrize(
    ("question", "answer", "file", "reply"),
    [
        (
            "Where do bikes go?",
            "basement",
            "bike_rules.md",
            "In the basement, according to the bike rules document.",
        ),
        ("What goes there?", "iPads", "a/scan-0042-v3.pdf", "iPads, according to the documents."),
        (
            "Can I park a car?",
            "cars",
            "2025.md",
            "Bikes, not cars, go in the basement, according to the documents.",
        ),
    ],
)
def test_reply_wording(question, answer, file, reply):
    assert as_reply(answer, "Bikes, not cars, go in the basement.", file, question) == reply


def test_a_yes_or_no_question_gets_the_sentence_that_settles_it(agent):
    assert agent.ask("Is the building closed on Sundays?").reply.startswith("It is closed on Sundays, except")
    assert agent.ask("Does the building have a swimming pool?").declined


def test_the_first_clause_leaves_before_the_rest_is_written():
    pieces = iter(
        ["Well", ",", " Dr", ".", " Lee", " is", " in", ",", " so", " go", ",", " now", ".", " Bye", "."]
    )
    clauses = in_clauses(pieces)
    assert (next(clauses), next(pieces)) == ("Well, Dr. Lee is in,", " go")
    assert list(clauses) == ["so, now.", "Bye."]
