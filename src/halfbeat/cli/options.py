"""Options that several commands share."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from typer import Option

from halfbeat.errors import SettingError

if TYPE_CHECKING:
    from halfbeat.agent.agent import Agent
    from halfbeat.deploy.pool import Pool
    from halfbeat.models.interface import Backend
    from halfbeat.settings import Settings

Docs = Annotated[
    Path | None,
    Option(help="A file or folder of documents.", show_default="the settings' docs, or the bundled handbook"),
]
NoDocs = Annotated[bool, Option("--no-docs", help="Load no documents: the planner answers everything.")]
Config = Annotated[
    Path | None, Option(help="Settings, as TOML or JSON.", show_default="halfbeat.toml, if there is one")
]
Replicas = Annotated[
    int | None, Option(min=1, max=1_000, help="Spread the work over this many Ray processes.")
]
Cluster = Annotated[
    str | None, Option(help="A Ray cluster's address, for --replicas.", show_default="this machine")
]
AsJson = Annotated[bool, Option("--json", help="Print JSON.")]
Data = Annotated[
    Path | None, Option(help="A folder of public data, laid out as docs/reference/data.md says.")
]


def backend_for(model: str, config: Path | None) -> "Backend":
    from halfbeat.models.catalog import Catalog
    from halfbeat.routing.router import Router
    from halfbeat.settings import load_settings

    return Router(Catalog(load_settings(config).naming(model))).backend(model)


@contextmanager
def pool_for(settings: "Settings", replicas: int | None, cluster: str | None) -> Iterator["Pool | None"]:
    if cluster and not replicas:
        raise SettingError("--cluster needs --replicas, the number of processes to use there. Add it.")
    if not replicas:
        yield None
        return
    from halfbeat.deploy.pool import pooled

    with pooled(settings, replicas, cluster) as pool:
        yield pool


def agent_for(docs: Path | None, no_docs: bool, config: Path | None, wait_for_docs: bool = True) -> "Agent":
    from halfbeat.agent.agent import Agent
    from halfbeat.documents.files import HANDBOOK
    from halfbeat.settings import load_settings

    if docs and no_docs:
        raise SettingError("--docs and --no-docs contradict each other. Give one of them.")
    settings = load_settings(config)
    if no_docs:
        return Agent(None, settings.updated({"websites": ()}))
    return Agent(docs or HANDBOOK, settings, wait_for_docs=wait_for_docs)
