"""Simulated calls to small businesses, on the path of a live call."""

import queue
from collections.abc import Callable, Sequence
from random import Random
from statistics import median

from halfbeat.agent.agent import Agent
from halfbeat.dialogue.options import SessionOptions
from halfbeat.documents.index import Index
from halfbeat.lab.bench.measures import Report, progress
from halfbeat.lab.bench.simulated.caller import SimulatedCaller
from halfbeat.lab.bench.simulated.goals import KINDS, draw_goal, kinds_of
from halfbeat.lab.bench.simulated.hearing import CallerHearing
from halfbeat.lab.bench.simulated.ledger import CallLedger
from halfbeat.lab.bench.simulated.line import SimulatedLine
from halfbeat.lab.bench.simulated.material import SimulatedBusiness, load_businesses
from halfbeat.lab.bench.stock_piper import StockPiper
from halfbeat.settings import Settings

# The caller speaks first and knows only the usual wording, and the business's tools are the only ones.
_OWN_SETTINGS = dict.fromkeys(("call", "wording", "replies", "mcp", "webhooks"))


def bench_simulated(
    count: int, settings: Settings, voice: str | None = None, seed: int = 0, tune: bool = False
) -> Report:
    """Spoken by the Piper `voice`, or else typed. A call's goal depends on only the seed and its number."""
    businesses = load_businesses(tune)
    settings = settings.updated(_OWN_SETTINGS | {"turn_detection": {"idle_timeout_ms": None}})
    agent, piper = Agent(businesses[0].document, settings), StockPiper(voice, seed) if voice else None
    calls = []
    for number in progress(range(count), "Calling"):
        lap, place = divmod(number, len(businesses))
        business = businesses[place]
        kinds = kinds_of(business)
        kind = kinds[
            (lap + place * len(KINDS) // len(businesses)) % len(kinds)
        ]  # A short run has many kinds.
        _answer_for(business, agent)
        calls.append({"call": number, **_call(agent, business, kind, piper, Random(f"{seed} {number}"))})
    names = [business.document.stem for business in businesses]
    return {
        "simulated_calls": [
            {"mode": "spoken" if voice else "typed", **_summary(calls), **_digressions(calls)}
        ],
        "by_kind": _rows(calls, "kind", KINDS),
        "by_business": _rows(calls, "business", names),
        "details": calls,
    }


def _answer_for(business: SimulatedBusiness, agent: Agent) -> None:
    """Only the index changes, since an agent for each business would load every model again."""
    documents = agent._policy.documents
    assert documents
    documents.index = Index(business.document, documents.index.embedder)


def _call(
    agent: Agent, business: SimulatedBusiness, kind: str, piper: StockPiper | None, draw: Random
) -> Report:
    today = agent.settings.now().date()
    goal = draw_goal(business, kind, today, draw)
    caller = SimulatedCaller(goal, CallerHearing(business, today, bool(piper)), draw)
    ledger = CallLedger(business, goal, bool(piper))
    with SimulatedLine(agent, SessionOptions(agent.settings, False, ledger.tools), piper) as line:
        transcript = converse(caller, line.exchange)
    all_ran, changed_wrongly = ledger.judge(caller.spelled)
    return {
        "business": business.document.stem,
        "kind": kind,
        "today": today.isoformat(),
        "right": all_ran and not changed_wrongly and caller.ending == "done",
        "changed_wrongly": changed_wrongly,
        "digression_answered": caller.answered,
        "ending": caller.ending,
        "turns": caller.turns,
        "wanted": [
            {"name": errand.tool, "args": {key: value.true for key, value in errand.values.items()}}
            for errand in goal.errands
        ],
        "ran": [{"name": call.name, "args": call.arguments} for call in ledger.ran],
        "transcript": transcript,
    }


def converse(caller: SimulatedCaller, exchange: Callable[[str], Report]) -> list[Report]:
    transcript, words = [], caller.respond()
    while words:
        try:
            transcript.append(exchange(words))
        except queue.Empty:
            caller.ending = "hung"
            return [*transcript, {"caller": words}]
        words = caller.respond(transcript[-1]["agent"])
    return transcript


def _rows(calls: Sequence[Report], key: str, names: Sequence[str]) -> list[Report]:
    groups = {name: [call for call in calls if call[key] == name] for name in names}
    return [{key: name, **_summary(group)} for name, group in groups.items() if group]


def _summary(calls: Sequence[Report]) -> Report:
    return {
        "n": len(calls),
        "wholly_right": round(sum(call["right"] for call in calls) / len(calls), 3),
        "changed_wrongly": sum(call["changed_wrongly"] for call in calls),
        "median_turns": median(call["turns"] for call in calls),
    }


def _digressions(calls: Sequence[Report]) -> Report:
    made = [call["digression_answered"] for call in calls if call["digression_answered"] is not None]
    return {"digressions": len(made), "answered": round(sum(made) / len(made), 3) if made else None}
