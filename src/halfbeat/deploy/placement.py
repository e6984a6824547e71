"""Which replica gets a request. Ray's own choice keeps to the proxy's node, however full its replicas are.

This runs in the proxy, so a call passes through no replica but its own.
"""

import asyncio
import pickle
import random
from typing import Any

from ray.exceptions import RayError
from ray.serve._private.common import RequestMetadata
from ray.serve._private.utils import generate_request_id
from ray.serve.request_router import PendingRequest, RequestRouter, RunningReplica

# How long replicas have to answer, and how much longer if none of the prompt ones has room.
# Ray goes on listing a lost node's replicas until its health checks give up.
PATIENCE_SECONDS = 0.25, 4.0


async def _ask(replica: RunningReplica, method: str, *arguments: str) -> Any:
    """None if the replica has died."""
    metadata = RequestMetadata(own := generate_request_id(), own, call_method=method)
    try:
        request = PendingRequest([*arguments], {}, metadata)
        return await replica.try_send_request(request, with_rejection=False).get_async()
    except RayError:
        return None


async def _reserves(replica: RunningReplica, path: str, request_id: str) -> bool:
    try:
        return bool(await asyncio.wait_for(_ask(replica, "reserve", path, request_id), PATIENCE_SECONDS[-1]))
    except TimeoutError:
        return False


async def replica_for(replicas: list[RunningReplica], path: str, request_id: str) -> RunningReplica | None:
    """The one with the most room that will reserve a place. If none will, one that can tell the caller."""
    for replica in replicas:  # A transfer's id names the replica that has its call.
        if f"/transfers/{replica.replica_id.unique_id}-" in path:
            return replica
    asked = {asyncio.create_task(_ask(each, "room", path, request_id)): each for each in replicas}
    silent, rooms = set(asked), dict[RunningReplica, tuple[float, float]]()
    try:
        for seconds in PATIENCE_SECONDS:
            answered, silent = await asyncio.wait(silent, timeout=seconds)
            rooms |= {asked[task]: room for task in answered if (room := task.result())}
            for replica in sorted(rooms, key=lambda each: (rooms[each], random.random()), reverse=True):
                if rooms[replica][1] > 0 and await _reserves(replica, path, request_id):
                    return replica
            if not silent:
                break
    finally:
        for task in silent:
            task.cancel()
    return max(rooms, key=lambda each: rooms[each][1], default=None)


class RoomRouter(RequestRouter):
    async def choose_replicas(
        self, candidate_replicas: list[RunningReplica], pending_request: PendingRequest | None = None
    ) -> list[list[RunningReplica]]:
        if pending_request is None or not pending_request.metadata.is_http_request:
            return [candidate_replicas]
        path = pickle.loads(pending_request.args[0]).asgi_scope["path"]  # The proxy has just pickled it.
        replica = await replica_for(candidate_replicas, path, pending_request.metadata.request_id)
        pending_request.routing_context.should_backoff = replica is None
        return [[replica]] if replica else []
