"""A server with a key and four seats, in this process, and a site of another origin that shows its widget."""

import copy
import threading
from types import SimpleNamespace

import httpx2
import pytest
import uvicorn
from loopback_site import serving_site
from server.strangers.visitors import INSTRUCTIONS, KEY
from waiting import eventually

from halfbeat.server.app import create_app
from halfbeat.server.run import _Draining, claimed


@pytest.fixture(scope="session")
def site():
    with serving_site() as site:
        yield site


@pytest.fixture(scope="session")
def served(agent, site):
    served = copy.copy(agent)
    served.settings = agent.settings.updated(
        {
            "instructions": INSTRUCTIONS,
            "phrases": {"welcome": "I am automated."},
            "server": {"max_calls": 4},
            "widget": {"origins": [site.url]},
        }
    )
    return served


@pytest.fixture(scope="session")
def public_app(served):
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("HALFBEAT_API_KEY", KEY)
        return create_app(served)


@pytest.fixture
def public(public_app, site):
    admission = public_app.state.admission
    config = uvicorn.Config(
        public_app,
        log_config=None,
        proxy_headers=False,
        ws_per_message_deflate=False,
        timeout_graceful_shutdown=0,
    )
    server = _Draining(config, admission, 300)
    with claimed("127.0.0.1", 0) as listener:
        listener.listen()
        address = f"127.0.0.1:{listener.getsockname()[1]}"
        (thread := threading.Thread(target=server.run, args=([listener],))).start()
        with httpx2.Client(base_url=f"http://{address}", timeout=120, trust_env=False) as http:
            yield SimpleNamespace(
                address=address, http=http, site=site, admission=admission, server=server, thread=thread
            )
        freed = eventually(lambda: admission.idle, 30)
        server.should_exit = True
        thread.join()
    admission.draining = False
    assert freed
