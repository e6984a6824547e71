"""The simulated caller against scripted agents, so that no model runs."""

from datetime import date
from random import Random

import pytest

from halfbeat.lab.bench.simulated.caller import MOST_TURNS, OFFERS_A_PERSON, SimulatedCaller
from halfbeat.lab.bench.simulated.goals import KINDS, draw_goal, kinds_of
from halfbeat.lab.bench.simulated.hearing import CallerHearing, has_words
from halfbeat.lab.bench.simulated.ledger import CallLedger
from halfbeat.lab.bench.simulated.material import load_businesses, named_in
from halfbeat.lab.bench.simulated.values import CallerValue
from halfbeat.settings.tools import ToolWording
from halfbeat.tools.questions import question_for, read_back
from halfbeat.tools.wording import WHAT_TO_CHANGE, told

TODAY = date(2026, 12, 30)
TUNING = load_businesses(tune=True)


class Call:
    def __init__(self, kind="spelled name", business=TUNING[2], seed=0, aloud=False):
        self.business, self.goal = business, draw_goal(business, kind, TODAY, draw := Random(seed))
        self.caller = SimulatedCaller(self.goal, CallerHearing(business, TODAY, aloud), draw)
        self.ledger = CallLedger(business, self.goal, aloud)
        self.tools = {tool.name: tool for tool in self.ledger.tools}
        self.caller.respond()

    def values(self, errand, **changes):
        return {key: value.true for key, value in errand.values.items()} | changes

    def read_back(self, errand, **changes):
        said, question = read_back(
            self.tools[errand.tool], self.values(errand, **changes), ToolWording(), TODAY
        )
        return " ".join([*said, question])

    def agrees(self, reply):
        return self.caller.respond(reply).lower() in self.business.wordings.lines["yes"]

    def run(self, errand, **changes):
        return " ".join(told(self.tools[errand.tool].run(self.values(errand, **changes)), TODAY))


@pytest.mark.parametrize("kind", KINDS)
def test_an_agent_that_knows_the_goal_gets_every_call_right(kind):
    for call in (Call(kind, each, seed) for each in TUNING if kind in kinds_of(each) for seed in range(20)):
        goal, result = call.goal, ""
        if goal.dropped:
            assert not call.agrees(call.read_back(goal.dropped))
        for errand in goal.errands:
            if result and kind != "two requests":
                assert call.caller.respond(result)
                result = ""
            for key in [key for key in errand.values if key != errand.fed]:
                assert call.caller.respond(
                    f"{result} {question_for(key, call.tools[errand.tool], ToolWording())}"
                )
                result = goal.fact.answer if goal.fact else ""
            if call.tools[errand.tool].confirm:
                assert any(call.agrees(f"{result} {call.read_back(errand)}") for _ in range(2))
            result = call.run(errand)
        assert call.caller.respond(result or "Okay, I won't.") is None
        assert (call.caller.ending, call.ledger.judge(call.caller.spelled)) == ("done", (True, False))
        assert call.caller.answered is (True if goal.fact else None)


def test_no_wrong_missing_or_extra_value_gets_a_yes():
    for seed in range(20):
        call = Call(seed=seed)
        (errand,) = call.goal.errands
        changes = [{key: wrong} for key in errand.values for wrong in (None, f"{errand.values[key].true}1")]
        for change in [*changes, {"body_area": "elbow"}]:
            assert not call.agrees(call.read_back(errand, **change))


def test_a_name_that_is_wrong_twice_is_spelled():
    call = next(
        call for seed in range(20) if "name" in (call := Call("any order", seed=seed)).goal.errands[0].values
    )
    for is_spelled in (False, True):
        if call.caller.respond(call.read_back(call.goal.errands[0], name="Bo Li")).count(" ") < 4:
            call.caller.respond(WHAT_TO_CHANGE)
        assert bool(call.caller.spelled) == is_spelled


@pytest.mark.parametrize("aloud", [False, True])
def test_a_name_that_sounds_the_same_passes_only_aloud_and_unspelled(aloud):
    call = Call(aloud=aloud)
    (errand,) = call.goal.errands
    errand.values["name"] = CallerValue("Sarah Clark", ("Sarah Clark",))
    assert call.agrees(call.read_back(errand, name="Sara Clarke")) == aloud
    call.run(errand, name="Sara Clarke")
    assert call.ledger.judge(()) == (aloud, not aloud)
    assert call.ledger.judge({"Clark"}) == (False, True)


def test_a_change_made_twice_is_a_wrong_change():
    call = Call()
    for is_wrong in (False, True):
        call.run(call.goal.errands[0])
        assert call.ledger.judge(()) == (True, is_wrong)


@pytest.mark.parametrize(
    ("reply", "ending", "turns"),
    [
        ("I don't know.", "got nowhere", 3),
        (OFFERS_A_PERSON, "offered a person", 1),
        ("Sorry, I didn't catch that. What name shall I put that under?", "turn limit", MOST_TURNS),
    ],
)
def test_the_caller_gives_up(reply, ending, turns):
    caller = Call().caller
    while caller.respond(reply):
        pass
    assert (caller.ending, caller.turns) == (ending, turns)


@pytest.mark.parametrize("tune", [True, False])
def test_the_material_is_whole(tune):
    for business in load_businesses(tune):
        document, hearing = business.document.read_text("utf-8"), CallerHearing(business, TODAY, False)
        assert all(has_words(document, fact.answer) for fact in business.facts)
        assert business.wordings.lines.keys() == TUNING[0].wordings.lines.keys()
        for name, tool in business.tools.items():
            described = business.agent_tools[name]
            assert described.fillable and not hearing.tells_result(document, name)
            for key in tool.takes:
                assert hearing.asked_for(question_for(key, described, ToolWording()), name) == key
            uses = [
                (tool, tool.requests),
                *([(business.tools[tool.then.tool], tool.then.requests)] if tool.then else []),
            ]
            for used, requests in uses:
                assert {key for each in requests for key in named_in(each)} <= {
                    *used.takes,
                    *used.optional,
                    "choice",
                }
        assert all(draw_goal(business, kind, TODAY, Random(0)) for kind in kinds_of(business))
