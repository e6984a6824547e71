"""What the server says about this machine as it starts."""

import random
import re

import pytest

from halfbeat.server.capacity import TURN_EVERY_SECONDS, calls_in_time, capacity_of

LONG_WAIT = {"latency_optimization": {"budget_ms": 2_000}, "turn_detection": {"silence_duration_ms": 9_000}}
NO_TIME = {"latency_optimization": {"budget_ms": 20}, "turn_detection": {"silence_duration_ms": 10}}


@pytest.mark.parametrize(
    ("settings", "warning"),
    [
        ({"latency_optimization": {"budget_ms": 60_000}}, None),
        (LONG_WAIT, "over the budget of 2000 ms. Lower turn_detection.silence_duration_ms"),
        (NO_TIME, "over the budget of 20 ms. Give it faster or less busy cores"),
    ],
)
def test_the_turn_time_is_told_and_a_missed_budget_warned_of(agent, settings, warning, monkeypatch, caplog):
    monkeypatch.setattr(agent, "settings", agent.settings.updated(settings))
    with caplog.at_level("INFO", "halfbeat"):
        assert capacity_of(agent)["calls"] >= 4
    told, *warned = caplog.messages
    assert re.match(r"A turn takes about \d+ ms here", told)
    assert [warning in each for each in warned] == ([True] if warning else [])


@pytest.mark.parametrize(("working", "slack"), [(0.3, 0.15), (0.2, 0.3), (0.1, -0.1)])
def test_calls_are_admitted_while_a_simulated_queue_keeps_95_percent_of_turns_in_time(working, slack):
    def late_share(calls):
        rng, wait, late = random.Random(0), 0.0, 0
        for _ in range(50_000):
            wait = max(wait + working - rng.expovariate((calls - 1) / TURN_EVERY_SECONDS), 0)
            late += wait > max(slack, 0)
        return late / 50_000

    calls = calls_in_time(100, working, slack)
    assert late_share(calls) <= 0.05 < late_share(calls + 1)
    assert calls_in_time(2, working, 60) == 2
