from datetime import UTC, datetime

import pytest

from halfbeat import Agent, InputError, SettingError, Settings
from halfbeat.answers.computed import CLOSED, OPEN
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
        ("Which plan is the most expensive?", "For Studio, the monthly price is $1,250."),
        (
            "Which is cheaper, Flex or Resident?",
            "Flex. For Flex, the monthly price is $220. For Resident, the monthly price is $380.",
        ),
        (
            "How much would three day passes cost?",
            "A day pass costs $28 and can be bought at the front desk. 3 times $28 comes to $84.",
        ),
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
    assert ferry.ask(question).reply.removeprefix("Yes. ") == reply  # It is said only when it is sure.


def test_a_sure_no_is_said_first(call):
    (line := call()).write("How much notice do I need to cancel?")
    reply = line.write("Is there a fee?")
    assert reply.startswith("No. ") and reply.endswith("there is no cancellation fee.")


@pytest.mark.parametrize(("hour", "opening"), [(10, OPEN), (18, CLOSED)])
def test_open_now_goes_by_the_clock(agent, monkeypatch, hour, opening):
    monkeypatch.setattr(Settings, "now", lambda _: datetime(2026, 12, 12, hour, tzinfo=UTC))
    reply = agent.ask("Are you open right now?").reply
    assert reply == f"{opening} On Saturdays it is open from 9 am to 5 pm."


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
        ("What's the biggest room?", "What floor is it on?", "third"),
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
        *("What discount do seniors get?", "What time does the yoga class end?"),
        *("What's your fax number?", "Who's your CEO?"),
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


def test_an_emergency_gets_the_safety_page_or_a_decline(agent):
    answer = agent.ask("I smell gas in the kitchen.")
    assert answer.declined or [source.file for source in answer.sources] == ["safety.md"]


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
