"""A program written against commit 16f847d, with that commit's import paths. Never edit it."""

import queue
import tempfile
from pathlib import Path

import halfbeat
from halfbeat import shortcuts
from halfbeat.agent import events
from halfbeat.agent.agent import Agent
from halfbeat.agent.answers import Answer
from halfbeat.agent.brief import Brief
from halfbeat.agent.conversation import Conversation
from halfbeat.agent.timeline import Stage
from halfbeat.agent.tools import AgentTool, read_only
from halfbeat.backends.catalog import Catalog
from halfbeat.backends.interface import Message, ToolCall
from halfbeat.config import Generation, Settings, load_settings
from halfbeat.errors import HalfbeatError, SettingError
from halfbeat.knowledge.documents import HANDBOOK
from halfbeat.knowledge.index import Source
from halfbeat.knowledge.passages import Passage
from halfbeat.routing.analysis import analyse
from halfbeat.routing.plan import plan_and_fill
from halfbeat.routing.profile import Profile, load_profile
from halfbeat.routing.router import Router
from halfbeat.speech.audio import Audio, read_audio
from halfbeat.speech.stream import Chunk, Speech
from halfbeat.speech.voice import Voice
from halfbeat.training.public.sets import public_draws

PRICE = "How much is a day pass?"
WEATHER = AgentTool(
    "get_weather",
    "Get the current weather in a city.",
    {"type": "object", "properties": {"city": {"type": "string"}}, "required": ["city"]},
)
reported = queue.Queue()


def until(kind):
    """The events up to the next of that kind, by their class. Of each class, the last is kept."""
    seen = {}
    while kind not in seen:
        event = reported.get(timeout=300)
        assert isinstance(event, events.Event) and not isinstance(event, events.Refused), event
        seen[type(event)] = event
    return seen


def converse(agent):
    typed = Brief(agent.settings, spoken=False)
    with agent.converse(reported.put) as conversation:
        assert isinstance(conversation, Conversation)
        conversation.configure(brief=typed, detect_turns=False)

        conversation.add(Message("user", PRICE))
        conversation.respond(brief=typed, metadata={"turn": 1})
        seen = until(events.ReplyEnded)
        assert seen[events.ReplyStarted].metadata == {"turn": 1} and events.ReplyAudio not in seen
        ended, answer = seen[events.ReplyEnded], seen[events.Answered].answer
        assert ended.ending == "completed" and "$28" in ended.text
        source = answer.sources[0]
        assert isinstance(answer, Answer) and isinstance(source, Source)
        assert isinstance(source.passage, Passage) and "$28" in source.passage.text
        assert source.file == answer.as_json()["sources"][0]["file"] == "membership-plans.md"
        said = [(message.role, message.text) for message in conversation.transcript()]
        assert said == [("user", PRICE), ("assistant", ended.text)]

        with_tool = Brief(agent.settings, spoken=False, tools=(WEATHER,))
        conversation.add(Message("user", "What is the weather in Paris?"))
        conversation.respond(brief=with_tool)
        call = until(events.ReplyEnded)[events.ToolCalled].call
        assert isinstance(call, ToolCall) and (call.name, call.arguments) == (
            "get_weather",
            {"city": "Paris"},
        )

        conversation.add(Message("tool", "It is sunny.", tool_call_id=call.id))
        conversation.respond(brief=Brief(agent.settings, tools=(WEATHER,)))
        seen = until(events.ReplyEnded)
        assert "sunny" in seen[events.ReplyEnded].text
        chunk = seen[events.ReplyAudio].chunk
        assert isinstance(chunk, Chunk) and chunk.sample_rate == 16_000
        assert {type(stage) for stage in seen[events.ReplyTimed].stages} == {Stage}
        assert all(isinstance(message, Message) for message in conversation.transcript())

        conversation.hang_up()
        assert until(events.CallEnded)[events.CallEnded] == events.CallEnded("hang_up")


def speak(agent, folder):
    assert isinstance(agent.voice, Voice)
    speech = Speech.of(Voice("default"), PRICE, Generation(seed=1, sample_rate=16_000))
    audio = speech.audio()
    assert isinstance(audio, Audio)
    audio.save(folder / "question.wav")
    recording = Audio(read_audio(folder / "question.wav").samples, 16_000)
    assert "day pass" in agent.transcribe(recording).lower()


def route(settings, folder):
    (table := folder / "measured.csv").write_text(
        "model,context_tokens,latency_ms,token_f1\n"
        "quick,1000,100,0.6\nquick,4000,120,0.6\ncareful,1000,300,0.8\ncareful,4000,1200,0.8\n"
    )
    profile = load_profile(table)
    assert isinstance(profile, Profile)
    ranges = analyse(profile, 500).budget_ranges
    chosen = [each.model for tokens in (1_000, 4_000) for each in ranges if each.start <= tokens <= each.end]
    assert chosen == ["careful", "quick"], ranges
    try:
        plan_and_fill(Router(Catalog(settings), profile), "Name the city.", "To Turin.", model="worker")
    except HalfbeatError as error:
        assert isinstance(error, SettingError) and "cannot plan" in str(error)
    else:
        raise AssertionError("The worker made a plan.")


def main(folder):
    assert (Agent, Answer, Settings) == (halfbeat.Agent, halfbeat.Answer, halfbeat.Settings)
    assert read_only is halfbeat.read_only
    for name in ("ask", "fill", "fill_in_detail", "fill_rows", "serve", "speak", "transcribe"):
        assert getattr(shortcuts, name) is getattr(halfbeat, name)
    assert public_draws(folder) == {}

    (config := folder / "halfbeat.toml").write_text("[generation_params]\nseed = 1\nsample_rate = 16000\n")
    agent = Agent(HANDBOOK, load_settings(config))
    converse(agent)
    speak(agent, folder)
    route(agent.settings, folder)
    print("Everything worked.")


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        main(Path(scratch))
