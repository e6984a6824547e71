"""The silence that ends a turn, once the words have been thought about."""

import pytest

from halfbeat import Agent
from halfbeat.dialogue.options import SessionOptions
from halfbeat.dialogue.state import DialogueState, ReplyContext
from halfbeat.dialogue.turn_taking import silence_needed_ms
from halfbeat.dialogue.writer import TextWriter
from halfbeat.settings import Turns


class Judge(TextWriter):
    verdicts = ()

    def judge(self, verdict):
        self.verdicts += (verdict,)


def wait_after(agent, text):
    agent._policy.think(
        ReplyContext(DialogueState(question=text), SessionOptions(agent.settings)), writer := Judge()
    )
    return silence_needed_ms(text, Turns(), writer.verdicts[0])


@pytest.mark.parametrize(
    ("text", "wait"),
    [
        ("Whereas the podcast studio.", 380),
        ("I lost my key card.", 700),
        ("Good evening.", 380),
        ("Awesome, thanks so much.", 380),
        ("Thanks, how are you?", 320),
        ("Hi, I'm calling about something.", 700),
        ("Okay.", 700),
    ],
)
def test_a_misheard_question_or_a_courtesy_is_answered_sooner_than_a_lead_in(agent, text, wait):
    assert wait_after(agent, text) == wait


def test_with_tools_a_greeting_may_lead_up_to_a_request():
    def order(drink: str):
        """Order a drink."""

    assert wait_after(Agent(docs=None, tools=[order]), "Good evening.") == 700
