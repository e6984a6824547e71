"""The chat routes on a real socket, with the real SDKs in front and a stand-in behind."""

import socket
import threading

import inceptionai
import openai
import pytest
import uvicorn
from server.chat.asking import ROOMY

from halfbeat.lab.bench.stand_in import stand_in
from halfbeat.models.catalog import Catalog
from halfbeat.models.interface import Done, Usage
from halfbeat.server.app import guarded_app
from halfbeat.server.chat_routes import chat_routes
from halfbeat.server.shared_state import SharedState
from halfbeat.settings import Server, Settings


class Scripted:
    """Takes the worker's place, to give events that only a local model gives."""

    name, events = "worker", ()

    def stream(self, request):
        self.request = request
        yield from self.events
        yield Done("worker", Usage(5, 2, passes=2), note="Read it all.")


class ScriptedCatalog(Catalog):
    worker = Scripted()


@pytest.fixture(scope="module")
def gateway():
    with stand_in() as upstream, socket.create_server(("127.0.0.1", 0)) as listener:
        url = {"base_url": upstream.url}
        endpoints = {"far": url, "org/mercury": url | {"dialect": "mercury", "window": 50}}
        app = guarded_app(Server(), SharedState())
        app.include_router(chat_routes(ScriptedCatalog(Settings().updated({"endpoints": endpoints})), ROOMY))
        server = uvicorn.Server(uvicorn.Config(app, log_level="warning"))
        (thread := threading.Thread(target=server.run, args=([listener],))).start()
        yield upstream, f"127.0.0.1:{listener.getsockname()[1]}"
        server.should_exit = True
        thread.join()


@pytest.fixture
def upstream(gateway):
    gateway[0].reply, gateway[0].requests = "one two three", []
    return gateway[0]


@pytest.fixture
def worker():
    return ScriptedCatalog.worker


@pytest.fixture(scope="module")
def client(gateway):
    with openai.OpenAI(base_url=f"http://{gateway[1]}/v1", api_key="mine", max_retries=0) as client:
        yield client


@pytest.fixture(scope="module")
def inception(gateway):
    with inceptionai.Inception(base_url=f"http://{gateway[1]}", api_key="mine", max_retries=0) as client:
        yield client
