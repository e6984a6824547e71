from functools import partial
from typing import Annotated

from typer import Option

from halfbeat.cli.options import Config, Docs, NoDocs, agent_for


def serve(
    docs: Docs = None,
    config: Config = None,
    host: Annotated[
        str, Option(help="The address to listen on. Past loopback it needs HALFBEAT_API_KEY.")
    ] = "127.0.0.1",
    port: Annotated[int, Option(min=0, max=65535, help="0 takes any free port.")] = 8000,
    no_docs: NoDocs = False,
    replicas: Annotated[
        int | None,
        Option(min=1, max=256, help="Run this many copies on Ray Serve.", show_default="one, with no Ray"),
    ] = None,
) -> None:
    """Serve the console, the Realtime protocol and OpenAI's chat and audio routes."""
    from halfbeat.server import run

    make_agent = partial(agent_for, docs, no_docs, config)
    if replicas:
        from halfbeat.deploy.local import serve_replicas

        serve_replicas(make_agent, replicas, host, port)
    else:
        run.run_server(partial(make_agent, wait_for_docs=False), host, port, json_logs=True)
