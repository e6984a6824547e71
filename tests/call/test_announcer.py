import queue
import threading
from types import SimpleNamespace

import pytest
from waiting import eventually

from halfbeat.agent.agent import HANDOFF
from halfbeat.call import events
from halfbeat.errors import SettingError
from halfbeat.lab.bench.stock_piper import StockPiper
from halfbeat.models.interface import Message
from halfbeat.settings import Phrases
from halfbeat.tools.tool import AgentTool

UNANSWERABLE = ["What is the boiling point of mercury?", "Who won the World Cup in 1966?"]


@pytest.fixture
def handed():
    return queue.Queue()


@pytest.fixture
def desk(agent_with, handed):
    return agent_with(on_handoff=handed.put)


def test_a_silent_caller_is_greeted_prompted_and_hung_up_on(call):
    line = call(
        call={"greeting": "Hi.", "silence_prompt": "Hello?", "silence_prompts": 1, "farewell": "Bye."},
        turn_detection={"idle_timeout_ms": 600},
    )
    assert line.until(events.CallEnded).reason == "silence"
    assert [each.text for each in line.seen(events.ReplyEnded)] == ["Hi.", "Hello?", "Bye."]


def test_words_keep_a_call_from_being_idle_and_so_does_a_clients_tool_for_a_while(call, monkeypatch):
    clock = SimpleNamespace(now=0, monotonic=lambda: clock.now)
    monkeypatch.setattr("halfbeat.call.announcer.time", clock)
    city = {"type": "object", "properties": {"city": {"type": "string"}}, "required": ["city"]}
    line = call(tools=[AgentTool("get_weather", "Get the weather in a city.", city)])
    for said, idle_seconds in (("How much is a day pass?", 100), ("What's the weather in Oslo?", 40)):
        line.write(said)
        line.conversation.post((settled := threading.Event()).set)
        assert settled.wait(60)
        clock.now += 100
        assert eventually(lambda: line.conversation.idle_seconds == idle_seconds, 30)  # noqa: B023


def test_a_goodbye_ends_the_call_if_it_is_set_to(call):
    line = call(call={"hang_up_on_goodbye": True})
    assert line.write("Thanks, that's all. Goodbye.") == "Goodbye."
    assert line.until(events.CallEnded).reason == "goodbye"


def test_a_call_has_a_longest_length(call):
    assert call(call={"longest_minutes": 0.001}).until(events.CallEnded).reason == "too_long"


def test_asking_for_a_person_hands_off_with_the_transcript(call, desk, handed):
    line = call(desk)
    price = line.write("How much is a day pass?")
    assert line.write("Can I speak to a real person?") == HANDOFF
    handoff = handed.get(timeout=60)
    assert handoff.reason == "asked"
    assert handoff.transcript[:2] == [Message("user", "How much is a day pass?"), Message("assistant", price)]


def test_two_failed_turns_in_a_row_hand_off(call, desk, handed):
    line = call(desk)
    for question in (UNANSWERABLE[0], "How much is a day pass?", *UNANSWERABLE):
        assert handed.empty()
        reply = line.write(question)
    assert reply == Phrases().dont_know
    assert handed.get(timeout=60).reason == "failed"


def test_with_nobody_to_hand_off_to_it_says_so(call):
    assert "nobody" in call().write("Let me talk to a human.")


def test_the_last_reply_is_repeated_on_request(call):
    line = call()
    assert line.write("How much is a day pass?") == line.write("Sorry, can you repeat that?")


@pytest.mark.parametrize(
    ("language", "accent", "words"),
    [("de", "de", "Guten Morgen, Herr Doktor."), ("auto", None, "Good morning.")],
)
def test_the_interpreter_speaks_english(call, language, accent, words):
    """An English voice's German is barely understood, so it gets several readings."""
    piper = StockPiper("en_US-john-medium", seed=1, accent=accent)

    def interpreted():
        (line := call(call={"interpret_from": language})).pause(200)
        line.hear(piper.audio(words))
        line.pause(1_500)
        return line.until(events.ReplyText).text

    assert any(interpreted().startswith("Good morning") for _ in range(8))


def test_an_unknown_language_is_refused(call):
    with pytest.raises(SettingError, match="zz"):
        call(call={"interpret_from": "zz"})
