"""Joining a Ray cluster, or starting one on loopback that contacts nothing else."""

import logging
import os
from collections.abc import Iterator
from contextlib import contextmanager
from unittest.mock import patch

from halfbeat.errors import SettingError

_OWN_CLUSTER = {
    "RAY_USAGE_STATS_ENABLED": "0",
    "RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER": "0",  # On any system, this keeps a node on loopback.
    "RAY_worker_niceness": "0",  # By default Ray's workers give way to every other process, and audio stalls.
}
_OBJECT_STORE_BYTES = 128 * 2**20  # Only requests pass through it.


@contextmanager
def cluster(address: str | None, cpus: int) -> Iterator[None]:
    os.environ.update({"RAY_USAGE_STATS_ENABLED": "0"} if address else _OWN_CLUSTER)
    import ray  # It reads those as it loads.
    from ray._private.node import Node

    try:
        # With the dashboard off Ray still starts its process, which calls clouds' metadata services.
        with patch.object(Node, "start_api_server"):
            own = {"num_cpus": cpus, "include_dashboard": False, "object_store_memory": _OBJECT_STORE_BYTES}
            ray.init(address or "local", logging_level=logging.ERROR, **({} if address else own))  # type: ignore[arg-type]
    except (ConnectionError, ValueError) as error:
        raise SettingError(f"Cannot use a Ray cluster at {address or 'this machine'}: {error}") from error
    try:
        yield
    finally:
        ray.shutdown()


def cores_each(count: int, address: str | None) -> int:
    """Alone, processes share this machine. A cluster's size is unknown, so each asks for a usual two."""
    from halfbeat.runtime.cores import usable_cores

    return int(os.environ.get("HALFBEAT_THREADS") or (2 if address else max(usable_cores() // count, 1)))
