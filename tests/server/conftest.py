import shutil
import socket
import threading
from types import SimpleNamespace

import openai
import pytest
import uvicorn
from playwright.sync_api import expect, sync_playwright
from realtime_line import dial

from halfbeat.server import realtime_routes
from halfbeat.server.admission import Admission
from halfbeat.server.app import guarded_app
from halfbeat.server.shared_state import SharedState
from halfbeat.settings import Server

QUIET_FLAGS = [
    "--disable-gpu",
    "--disable-quic",
    "--disable-background-networking",
    "--disable-component-update",
    "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1",
    "--no-proxy-server",
    "--allow-loopback-in-peer-connection",  # For a machine that has no other interface.
    # The first is WebRTC's mDNS. The rest are on Playwright's own list, which this one replaces.
    "--disable-features=WebRtcHideLocalIpsWithMdns,MediaRouter,NetworkTimeServiceQuerying,OptimizationHints,"
    "PreconnectToSearch,HttpsUpgrades,PaintHolding",
]
expect.set_options(timeout=60_000)


@pytest.fixture
def client(server):
    with openai.OpenAI(base_url=f"http://{server.address}/v1", api_key="none", max_retries=0) as client:
        yield client


@pytest.fixture
def launch_browser():
    if not (chromium := shutil.which("chromium")):
        pytest.skip("needs chromium on PATH")
    with sync_playwright() as playwright:
        yield lambda *flags: playwright.chromium.launch(executable_path=chromium, args=[*QUIET_FLAGS, *flags])


@pytest.fixture
def line(server):
    with dial(server) as line:
        yield line


@pytest.fixture
def app(agent):
    app, admission = (
        guarded_app(Server(), shared := SharedState()),
        Admission({"calls": 2, "speech_streams": 2}),
    )
    app.include_router(realtime_routes.realtime_routes(agent, shared, admission))
    return app


@pytest.fixture
def server_here(app):
    """In this process, where its threads and objects can be seen."""
    with socket.create_server(("127.0.0.1", 0)) as listener:
        server = uvicorn.Server(uvicorn.Config(app, log_config=None))
        (thread := threading.Thread(target=server.run, args=([listener],))).start()
        yield SimpleNamespace(address=f"127.0.0.1:{listener.getsockname()[1]}")
        server.should_exit = True
        thread.join()
