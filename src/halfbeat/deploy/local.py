"""`halfbeat serve --replicas`: a Ray cluster on this machine, until it is told to stop."""

import signal
import threading
import time
from collections.abc import Callable

from halfbeat.agent.agent import Agent
from halfbeat.deploy.cluster import cluster, cores_each
from halfbeat.errors import ModelError
from halfbeat.server.run import announce, claimed


def serve_replicas(make_agent: Callable[[], Agent], replicas: int, host: str, port: int) -> None:
    with claimed(host, port) as listener:
        # Made once here, so that a wrong path is a plain error and the replicas find the documents indexed.
        agent, port = make_agent(), listener.getsockname()[1]
    docs = agent.index.path.absolute() if agent.index and agent.index.path else None
    settings, cores = agent.settings, cores_each(replicas, None)
    del agent
    with cluster(None, cores * replicas):
        from ray import serve

        from halfbeat.deploy.replicas import NO_ACCESS_LOG, bound

        serve.start(http_options={"host": host, "port": port}, logging_config=NO_ACCESS_LOG)
        try:
            serve.run(bound(docs, settings, replicas, cores, on_cluster=False), name="halfbeat")
        except RuntimeError as error:
            raise ModelError(f"The replicas did not start: {error}") from error
        stopped = threading.Event()
        signal.signal(signal.SIGTERM, lambda *_: stopped.set())
        announce(host, port)
        while not stopped.wait(1):  # On Windows, Ctrl-C cannot end a wait that has no timeout.
            pass
        signal.signal(signal.SIGTERM, signal.default_int_handler)
        serve.delete("halfbeat", _blocking=False)
        while "halfbeat" in serve.status().applications:  # Its replicas finish their calls first.
            time.sleep(0.2)
