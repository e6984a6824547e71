import pytest

from halfbeat import Agent, InputError, SettingError
from halfbeat.answers.wording import GO_ON
from halfbeat.call import events
from halfbeat.documents.handbook_questions import handbook_questions
from halfbeat.routing.scoring import is_right
from halfbeat.settings import Phrases

GENERAL = "What is the capital of France?"
FERRY = """# Ferry

## Bicycles

Bicycles travel free of charge. Tandems are the exception, and cost $6.

## Vehicle fares

| Vehicle length | Fare |
|---|---|
| Up to 14 feet | $20 |
| 15 to 22 feet | $35 |
| 23 to 40 feet | $70 |

## Lost property

To claim lost property:

1. Fill in the claim form.
2. Wait for our call.
3. Bring your ID to the harbour office.

## Islands

We sail to these islands:

"""


@pytest.fixture(scope="module")
def ferry(tmp_path_factory):
    islands = "".join(f"- Little Gull Rock {number}\n" for number in range(1, 21))
    (file := tmp_path_factory.mktemp("docs") / "ferry.md").write_text(FERRY + islands, encoding="utf-8")
    return Agent(file)


def test_most_handbook_questions_are_answered_right(agent):
    questions = handbook_questions()
    right = sum(is_right(agent.ask(each.text).reply, each.answers) for each in questions)
    assert right >= 0.9 * len(questions)


def test_a_reply_is_the_documents_sentences_and_the_short_answer_is_apart(agent):
    answer = agent.ask("What time does the building open on weekdays?")
    assert answer.reply.startswith("The building opens at 7 am on weekdays and closes at 9 pm.")
    assert answer.answer == "7 am" and answer.reply in answer.sources[0].passage.text
    assert [source.file for source in answer.sources] == ["opening-hours.md"]


def test_the_source_is_said_only_if_the_operator_wants_it(agent_with):
    reply = agent_with(settings={"cite_sources": True}).ask("How much is the Flex plan?").reply
    assert reply == "For Flex, the monthly price is $220. That is according to the membership plans document."


@pytest.mark.parametrize(
    ("question", "reply"),
    [
        (
            "Which holidays is the building closed?",
            "The building is closed on these days: New Year's Day, Independence Day, Thanksgiving Day, "
            "and Christmas Day.",
        ),
        ("What plans do you have?", "Starter, Flex, Resident, and Studio."),
        ("Which plan is the cheapest?", "For Starter, the monthly price is $95."),
        (
            "Is the building closed on Sundays?",
            "It is closed on Sundays, except to members with round-the-clock access.",
        ),
    ],
)
def test_lists_comparisons_and_yes_or_no(agent, question, reply):
    assert agent.ask(question).reply == reply


@pytest.mark.parametrize(
    ("question", "reply"),
    [
        ("Are bicycles free?", "Bicycles travel free of charge. Tandems are the exception, and cost $6."),
        ("What is the fare for a thirty foot vehicle?", "For 23 to 40 feet, the fare is $70."),
        (
            "How do I claim lost property?",
            "To claim lost property: First, fill in the claim form. Then wait for our call. "
            "Finally, bring your ID to the harbour office.",
        ),
    ],
)
def test_exceptions_bands_and_steps(ferry, question, reply):
    assert ferry.ask(question).reply == reply


def test_a_long_list_goes_on_when_asked(call, ferry):
    first, rest = map(call(ferry).write, ["Which islands do you sail to?", "Yes, go on."])
    assert first.endswith(f"There are {20 - first.count('Rock')} more. {GO_ON}") and rest.endswith(
        "and Little Gull Rock 20."
    )
    assert (first + rest).count("Rock") == 20


@pytest.mark.parametrize(
    ("earlier", "question", "answer"),
    [
        ("What time does the building open on weekdays?", "And when does it close?", "9 pm"),
        ("What time does the building open on weekdays?", "What about Saturdays?", "9 am"),
        ("Where are the showers?", "How many are there?", "three"),
        ("How much is the Flex plan?", "What about Starter?", "$95"),
        ("Where are the showers?", "How much is a day pass?", "$28"),
    ],
)
def test_a_follow_up_is_understood_from_the_turn_before(call, earlier, question, answer):
    (line := call()).write(earlier)
    assert is_right(line.write(question), [answer])


@pytest.mark.parametrize(
    "question",
    [
        *(GENERAL, "who won the world cup in 2018", "Tell me the boiling point of lead."),
        *("Does the building have a swimming pool?", "How much is a weekly pass?"),
        *("What's your fax number?", "Who's your CEO?", "I smell gas in the kitchen."),
    ],
)
def test_what_the_documents_lack_is_declined(agent, question):
    answer = agent.ask(question)
    assert (answer.declined, answer.sources, answer.reply) == (True, (), Phrases().dont_know)


@pytest.mark.parametrize(
    ("text", "kind"),
    [
        ("Hello there, how are you today?", "how_are_you"),
        ("Thanks so much!", "thanks"),
        ("That's good to know.", "acknowledges"),
        ("Who am I speaking with?", "who_are_you"),
        ("My dad died last week.", "bad_news"),
        ("Tell me a story.", "chat"),
    ],
)
def test_a_turn_that_asks_nothing_gets_its_set_phrase(agent, text, kind):
    answer = agent.ask(text)
    assert (answer.model, answer.declined, answer.reply) == ("halfbeat", False, getattr(Phrases(), kind))


def test_a_question_after_thanks_goes_to_the_documents(agent):
    assert agent.ask("thanks and how much is a day pass").answer == "$28"


def test_the_operator_can_change_the_phrases(call):
    line = call(phrases={"dont_know": "No idea.", "thanks": "Any time."})
    assert [line.write(text) for text in (GENERAL, "Thanks so much!")] == ["No idea.", "Any time."]
    assert [each.answer.declined for each in line.seen(events.Answered)] == [True, False]
    with pytest.raises(SettingError, match=r"phrases\.thanks"):
        call(phrases={"thanks": ""})


def test_the_planners_small_talk_can_be_asked_for_and_leaves_facts_to_the_documents(agent_with):
    chatty = agent_with(settings={"small_talk": True})
    assert chatty.ask("Hello there, how are you today?").model == "planner"
    assert chatty.ask("What's your fax number?").declined
    assert not any(map(str.isdigit, chatty.ask("Water address").reply.replace("48 Tinsmith", "")))


@pytest.mark.parametrize("options", [{"docs": None}, {"settings": {"general_answers": True}}])
def test_general_questions_are_answered_when_allowed(agent_with, options):
    assert "Paris" in agent_with(**options).ask(GENERAL).reply


@pytest.mark.parametrize(
    ("question", "message"), [(" ", "empty"), ("why " * 600, "2,000 characters")], ids=range(2)
)
def test_a_bad_question_is_refused(agent, question, message):
    with pytest.raises(InputError, match=message):
        agent.ask(question)
