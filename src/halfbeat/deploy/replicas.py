"""The server as a Ray Serve application: the same routes on each replica, and what they share beside them."""

import asyncio
import os
from collections.abc import AsyncIterator, Mapping
from contextlib import asynccontextmanager, suppress
from pathlib import Path
from typing import Any, cast

import ray
from fastapi import FastAPI
from ray import serve
from ray._common.constants import HEAD_NODE_RESOURCE_NAME
from ray.serve._private import replica as replica_module
from ray.serve.config import RequestRouterConfig

from halfbeat.agent.agent import Agent
from halfbeat.deploy.placement import RoomRouter
from halfbeat.deploy.reservations import Reservations
from halfbeat.documents.files import HANDBOOK
from halfbeat.errors import SettingError
from halfbeat.runtime import metrics
from halfbeat.runtime.logs import log_to_stderr
from halfbeat.server.access import is_loopback, server_key
from halfbeat.server.app import create_app
from halfbeat.server.records import log_as_json
from halfbeat.server.run import settle
from halfbeat.server.shared_state import FRESH_SECONDS, SharedState
from halfbeat.settings import Settings, load_settings

# Ray must pass everything on: a replica refuses at once what it has no room for, where Ray would queue it.
_UNLIMITED = 100_000
NO_ACCESS_LOG = {"enable_access_log": False, "log_level": "WARNING"}


class _Distant:
    """A deployment's methods, awaited as if it were here."""

    def __init__(self, handle: Any) -> None:
        self._handle = handle

    def __getattr__(self, name: str) -> Any:
        return getattr(self._handle, name).remote


def _keep_to_node() -> None:
    """Ray opens a gRPC port for each replica on every address, even in a cluster on loopback."""
    add_port, own = vars(replica_module)["add_port_to_grpc_server"], ray.util.get_node_ip_address()
    if is_loopback(own):
        vars(replica_module)["add_port_to_grpc_server"] = lambda server, _: add_port(server, f"{own}:0")


class Shared(SharedState):
    def __init__(self) -> None:
        super().__init__()
        _keep_to_node()


class Replica:
    def __init__(
        self, shared: Any, docs: Path | None, settings: Settings, cores: int, on_cluster: bool
    ) -> None:
        os.environ["HALFBEAT_THREADS"] = str(cores)
        _keep_to_node()
        log_to_stderr()
        log_as_json()
        if on_cluster:
            server_key("Serving on a cluster")
            # A call's audio goes straight to its replica's node, not to the proxy that took the offer.
            addresses = settings.webrtc.addresses or [ray.util.get_node_ip_address()]
            settings = settings.updated({"webrtc": {"addresses": addresses}})
        self._shared = cast(SharedState, _Distant(shared))
        self._name = serve.get_replica_context().replica_id.unique_id
        self._routes = create_app(agent := Agent(docs, settings), self._shared, self._name)
        self._reservations = Reservations(self._routes.state.admission)
        self._routes.add_middleware(self._reservations.middleware)
        settle(agent)
        self._own_lifespan = self._routes.router.lifespan_context
        self._routes.router.lifespan_context = self._draining

    def __serve_build_asgi_app__(self) -> FastAPI:
        return self._routes

    async def room(self, path: str, request_id: str) -> tuple[float, float]:
        return self._reservations.room(path, request_id)

    async def reserve(self, path: str, request_id: str) -> bool:
        return self._reservations.reserve(path, request_id)

    async def check_health(self) -> None:
        """Ray calls this every few seconds."""
        with suppress(Exception):  # The shared state may be restarting, which is no fault of this replica.
            await asyncio.wait_for(
                self._shared.share_metrics(self._name, list(metrics.REGISTRY.collect())), 2
            )

    @asynccontextmanager
    async def _draining(self, app: FastAPI) -> AsyncIterator[None]:
        """Ray waits for requests, and a WebRTC call outlives its request."""
        async with self._own_lifespan(app):
            yield
            while not app.state.admission.idle:
                await asyncio.sleep(0.1)


def bound(docs: Path | None, settings: Settings, replicas: int, cores: int, on_cluster: bool) -> Any:
    if settings.sip.listen or settings.sip.server:
        raise SettingError("Replicas take no SIP calls. Serve without them, or leave [sip] out.")
    options: dict[str, Any] = {
        "max_ongoing_requests": _UNLIMITED,
        "logging_config": NO_ACCESS_LOG,
        "graceful_shutdown_timeout_s": max(settings.server.drain_seconds, 1),
        "graceful_shutdown_wait_loop_s": 0.2,
    }
    # On the head, which the cluster cannot outlive anyway, so that no other node's loss voids the secrets.
    on_head = {"num_cpus": 0, "resources": {HEAD_NODE_RESOURCE_NAME: 0.001}}
    shared = serve.deployment(Shared).options(ray_actor_options=on_head, **options)
    replica = serve.deployment(serve.ingress()(Replica)).options(
        num_replicas=replicas,
        ray_actor_options={"num_cpus": cores},
        health_check_period_s=FRESH_SECONDS / 8,
        request_router_config=RequestRouterConfig(request_router_class=RoomRouter),  # type: ignore[arg-type]
        **options,
    )
    return replica.bind(shared.bind(), docs, settings, cores, on_cluster)


def application(args: Mapping[str, Any]) -> Any:
    """For a Serve config's `import_path`. Its `args` are docs, no_docs, config, replicas and cores."""
    if unknown := args.keys() - {"docs", "no_docs", "config", "replicas", "cores"}:
        raise SettingError(f"Unknown argument {min(unknown)}. Use docs, no_docs, config, replicas or cores.")
    docs = None if args.get("no_docs") else Path(args.get("docs", HANDBOOK))
    settings = load_settings(Path(args["config"]) if "config" in args else None)
    if docs is None:
        settings = settings.updated({"websites": ()})
    return bound(docs, settings, int(args.get("replicas", 1)), int(args.get("cores", 2)), on_cluster=True)
