"""Calls for a log, made from the events that a real one reports, with no model."""

from types import SimpleNamespace

from halfbeat.agent.recorder import CallRecorder
from halfbeat.call import events
from halfbeat.dialogue.options import CallOrigin
from halfbeat.models.interface import Message
from halfbeat.runtime.ids import new_id
from halfbeat.runtime.timeline import Stage
from halfbeat.settings import Settings

SOURCE = {"file": "prices.md", "heading": "Prices", "page": None, "text": "A day pass costs $28."}
DECLINE = "I don't know."


def begin_call(log, caller="", started_at=None, transport=None):
    clock = SimpleNamespace(now=lambda: started_at) if started_at else Settings()
    recorder = CallRecorder(log, clock, CallOrigin(transport or ("sip" if caller else "realtime"), caller))
    recorder.begin()
    return recorder


def add_turn(recorder, heard, said=DECLINE, outcome="declined", ms=None, audio=None):
    """It is spoken if it has `ms`, the wait for the reply."""
    if ms is None:
        recorder.added(Message("user", heard))
    else:
        recorder.note(events.TranscriptCommitted(new_id("item"), heard, 1, audio or SimpleNamespace()))
    recorder.note(events.ReplyStarted(item := new_id("item"), ms is not None))
    sources = [SOURCE] if outcome in ("answered", "unsure", "rejected") else []
    answer = SimpleNamespace(
        model="worker",
        answer="",
        declined=outcome == "declined",
        sources=sources,
        confidence=0.8 if outcome == "unsure" else 0.97,
        as_json=lambda: {"sources": sources},
    )
    recorder.note(events.Answered(answer))
    if ms is not None:
        recorder.note(events.ReplyTimed(ms, [Stage("end of turn", 0, ms / 2), Stage("voice", ms / 2, ms)]))
    recorder.note(events.ReplyEnded("completed", said))
    if outcome == "rejected":
        recorder.note(events.AnswerRejected(item))


def add_call(log, turns, caller="", started_at=None, message=None, handoff=None):
    """Returns its id. A turn is `add_turn`'s arguments, and a message is a name, a number and words."""
    recorder = begin_call(log, caller, started_at)
    for turn in turns:
        add_turn(recorder, *turn)
    if message:
        recorder.note(events.MessageTaken(*message))
    if handoff:
        recorder.note(events.HandedOff(handoff, []))
    recorder.end()
    return recorder.call_id
