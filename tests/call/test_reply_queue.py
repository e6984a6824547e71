"""The reply queue alone. The test is the call's thread, the listener, the policy and the clock."""

import queue
import threading
from dataclasses import replace
from types import SimpleNamespace

import pytest
from waiting import eventually

from halfbeat.call import events
from halfbeat.call.reply_queue import ReplyQueue, ReplyRequest
from halfbeat.dialogue.options import SessionOptions
from halfbeat.dialogue.state import History, HistoryItem
from halfbeat.dialogue.turn_taking import Verdict
from halfbeat.models.interface import Message, ToolCall
from halfbeat.runtime.timeline import Timeline
from halfbeat.settings import Settings
from halfbeat.speech.synthesis.context import VoiceContext
from halfbeat.tools.tool import AgentTool


class Scene:
    def __init__(self, voice):
        self.now, self.events, self.asked, self.posted = 0.0, [], [], queue.SimpleQueue()
        self.history = History(threading.Lock())
        self.listener = SimpleNamespace(caller_speaking=False, transcribing=False, end_if_over=lambda: None)
        chat = SimpleNamespace(forget=lambda: None)
        planner = SimpleNamespace(chat=lambda: chat, may_speak=lambda _: False)
        self.policy = SimpleNamespace(tools=[], planner=planner, think=self.repeat)
        options = SessionOptions(Settings().updated({"generation_params": {"seed": 1}}), spoken=False)
        self.replies = ReplyQueue(
            *(self.policy, options, VoiceContext(voice), self.history, self.listener),
            *(self.posted.put, self.events.append, lambda _: None, lambda: self.now),
        )

    def repeat(self, context, writer):
        self.asked.append(context.question)
        writer.say(context.question or " ".join(context.past.untold.values()))

    def says(self, text):
        self.history.add(HistoryItem(text, Message("user", text)))

    def until(self, condition):
        def met():
            while not self.posted.empty():
                self.posted.get()()
            return condition()

        assert eventually(met)

    def of(self, kind):
        return [event for event in self.events if isinstance(event, kind)]

    def endings(self):
        self.until(lambda: not self.replies.busy)
        return [(each.ending, each.text) for each in self.of(events.ReplyEnded)]


@pytest.fixture
def scene(agent):
    yield (scene := Scene(agent.voice))
    scene.replies.close()


@pytest.mark.parametrize(
    ("final", "thoughts"), [("Open?", ["Open?"]), ("Open late?", ["Open?", "Open late?"])]
)
def test_a_speculation_is_silent_and_is_kept_only_if_the_words_stand(scene, final, thoughts):
    scene.replies.speculate("Open?", Timeline())
    scene.until(lambda: scene.asked)
    assert not scene.events and not scene.history.transcript() and not scene.replies.busy
    scene.says(final)
    scene.replies.add(ReplyRequest())
    assert (scene.endings(), scene.asked) == ([("completed", final)], thoughts)


@pytest.mark.parametrize(
    ("state", "asked", "starts"),
    [("transcribing", True, False), ("caller_speaking", False, False), ("caller_speaking", True, True)],
)
def test_a_reply_waits_for_the_caller(scene, state, asked, starts):
    setattr(scene.listener, state, True)
    scene.says("Open?")
    scene.replies.add(ReplyRequest(asked=asked))
    assert bool(scene.of(events.ReplyStarted)) == starts
    setattr(scene.listener, state, False)
    scene.replies.start_next()
    assert scene.endings() == [("completed", "Open?")]


def test_two_turns_that_waited_get_one_reply(scene):
    scene.listener.transcribing = True
    for text in ("When do you open", "on Sunday?"):
        scene.says(text)
        scene.replies.add(ReplyRequest())
    assert not scene.replies.has_room_for(ReplyRequest(asked=True))
    assert scene.replies.has_room_for(ReplyRequest(asked=True, apart=True))
    scene.listener.transcribing = False
    scene.replies.start_next()
    assert scene.endings() == [("completed", "When do you open on Sunday?")]


def test_each_cleared_request_of_the_client_still_begins_and_ends(scene):
    scene.listener.transcribing = True
    for number in (1, 2):
        scene.replies.add(ReplyRequest(asked=True, apart=True, metadata={"number": number}))
    scene.replies.clear()
    assert [each.metadata["number"] for each in scene.of(events.ReplyStarted)] == [1, 2]
    assert (scene.endings(), scene.asked) == ([("cancelled", "")] * 2, [])


def test_the_next_reply_waits_while_one_plays_and_an_interruption_keeps_the_words_played(scene):
    spoken = replace(scene.replies.options, spoken=True)
    scene.says(text := "One, two, three, four, five, six, seven, eight, nine, ten, eleven, twelve.")
    scene.replies.add(ReplyRequest(options=spoken))
    scene.replies.add(ReplyRequest(aside=lambda writer: writer.say("Next.")))
    for chunks in range(3, 41):  # Each is 40 ms, and leaves 90 ms before it is played.
        scene.until(lambda chunks=chunks: len(scene.of(events.ReplyAudio)) == chunks)
        scene.now += 0.04
    assert len(scene.of(events.ReplyStarted)) == 1
    scene.replies.stop("interrupted")
    (ending, heard), following = scene.endings()
    assert (ending, following) == ("interrupted", ("completed", "Next."))
    assert text.startswith(heard) and 2 <= len(heard.split()) <= 6
    assert scene.history.transcript()[1] == Message("assistant", heard)


def test_a_tool_starts_only_in_a_confirmed_reply_and_its_result_outlives_that_reply(scene):
    begun, release = threading.Event(), threading.Event()

    def book():
        begun.set()
        release.wait()
        return "Booked."

    def think(context, writer):
        if context.question:
            writer.judge(Verdict.CALLED)
            writer.run(ToolCall("book", {}, "call_1"), AgentTool.of(book))
        scene.repeat(context, writer)

    scene.policy.think, scene.policy.tools = think, [book]
    assert scene.replies.state().verdict is Verdict.MAY_CALL
    scene.replies.speculate("Book it.", Timeline())
    scene.until(lambda: scene.replies.state().verdict is Verdict.CALLED)
    assert not begun.is_set()
    scene.says("Book it.")
    scene.replies.add(ReplyRequest())
    scene.until(begun.is_set)
    scene.replies.stop("interrupted")
    release.set()
    scene.until(lambda: len(scene.of(events.ReplyEnded)) == 2)
    assert scene.endings() == [("interrupted", ""), ("completed", "Booked.")]
