"""Choosing a replica, with real admission and no cluster. test_ray.py has the same on Ray."""

import asyncio
from contextlib import ExitStack
from types import SimpleNamespace

import pytest

from halfbeat.dialogue.options import CallOrigin
from halfbeat.errors import BusyError
from halfbeat.server.admission import Admission

pytest.importorskip("ray")
from ray.exceptions import ActorDiedError

from halfbeat.deploy import placement, reservations

CALL = "/v1/realtime"


class LocalReplica:
    def __init__(self, name, seats):
        self.replica_id, self.state = SimpleNamespace(unique_id=name), "up"
        self.admission, self.held = Admission({"calls": seats, "speech_streams": seats}), ExitStack()
        self.reservations = reservations.Reservations(self.admission)

    def try_send_request(self, request, with_rejection):
        async def answer():
            if self.state == "dead":
                raise ActorDiedError
            await (asyncio.Future() if self.state == "lost" else asyncio.sleep(0))
            return getattr(self.reservations, request.metadata.call_method)(*request.args)

        return SimpleNamespace(get_async=answer)

    async def serve(self, request_id, route):
        scope = {"type": "websocket", "headers": [(b"x-request-id", request_id.encode())]}
        await self.reservations.middleware(route)(scope, None, None)

    async def take_call(self, *_):
        await asyncio.sleep(0)
        self.held.enter_context(self.admission.seat(CallOrigin("realtime")))
        assert not self.reservations._reserved.get(reservations._serving.get())


def dialled(replicas, count):
    """Where each of some simultaneous callers ends up."""

    async def dial(request_id):
        replica = await placement.replica_for(replicas, CALL, request_id)
        try:
            await replica.serve(request_id, replica.take_call)
        except BusyError:
            return "refused"
        return replica.replica_id.unique_id

    async def all_at_once():
        return sorted(await asyncio.gather(*(dial(str(number)) for number in range(count))))

    return asyncio.run(all_at_once())


def test_a_caller_is_refused_only_when_every_replica_is_full():
    replicas = [LocalReplica("a", 1), LocalReplica("b", 3), LocalReplica("c", 2)]
    assert dialled(replicas, 1) == ["b"]
    assert dialled(replicas, 5) == [*"abbcc"]
    assert dialled(replicas, 1) == ["refused"]
    replicas[0].held.close()
    assert dialled(replicas, 2) == ["a", "refused"]


@pytest.mark.parametrize("state", ["dead", "lost"])
def test_a_replica_that_does_not_answer_is_passed_over(state, monkeypatch):
    monkeypatch.setattr(placement, "PATIENCE_SECONDS", (0.05, 0.5))
    replicas = [LocalReplica("a", 1), LocalReplica("b", 9)]
    replicas[1].state = state
    assert dialled(replicas, 2) == ["a", "refused"]


def test_a_reservation_keeps_nobody_out_and_ends_with_its_request_or_in_time(monkeypatch):
    async def turn_away(*_):
        pass

    held = (replica := LocalReplica("a", 1)).reservations
    assert held.reserve(CALL, "no key") and not held.reserve(CALL, "other")
    asyncio.run(replica.serve("no key", turn_away))
    monkeypatch.setattr(reservations, "RESERVED_SECONDS", -1)
    assert held.reserve(CALL, "never comes")
    monkeypatch.undo()
    assert held.reserve(CALL, "stalls")
    assert dialled([replica], 1) == ["a"]


def test_an_idle_calls_seat_is_taken_only_when_none_is_free():
    idle, free = LocalReplica("idle", 1), LocalReplica("free", 1)
    seat = idle.held.enter_context(idle.admission.seat(CallOrigin("realtime")))
    seat._line = SimpleNamespace(idle_seconds=100)
    assert [dialled([idle, free], 1) for _ in range(3)] == [["free"], ["idle"], ["refused"]]


def test_a_transfer_comes_back_to_its_replica_though_that_is_full():
    replicas = [LocalReplica("a", 1), LocalReplica("b", 1)]
    assert dialled(replicas[1:], 1) == ["b"]
    chosen = placement.replica_for(replicas, "/v1/twilio/transfers/b-0f3a/stream", "1")
    assert asyncio.run(chosen) is replicas[1]
