import asyncio
import json
import time
from types import SimpleNamespace

import pytest
from server.webrtc.phone import SDP
from websockets.exceptions import InvalidStatus
from websockets.sync.client import connect

from halfbeat.server.shared_state import MOST_SECRETS, SharedState
from halfbeat.settings import Settings
from halfbeat.transports.realtime.session import Session


@pytest.mark.parametrize("in_a_browser", [False, True])
def test_a_websocket_takes_a_secret_too(http, in_a_browser):
    def opened(key):
        given = (
            {"subprotocols": ["realtime", f"openai-insecure-api-key.{key}"]}
            if in_a_browser
            else {"additional_headers": {"Authorization": f"Bearer {key}"}}
        )
        with connect(str(http.base_url).replace("http", "ws").rstrip("/"), proxy=None, **given) as line:
            return json.loads(line.recv(60))["session"]

    secret = http.post("client_secrets", json={"session": {"instructions": "Be brief."}}).json()
    assert secret["expires_at"] == pytest.approx(time.time() + 600, abs=60)
    assert opened(secret["value"])["instructions"] == "Be brief."
    assert opened("sk-any")["instructions"] == ""
    with pytest.raises(InvalidStatus, match="401"):
        opened("ek_unknown")


def test_a_secret_must_be_known_and_cannot_make_another(http, offer):
    unknown = http.post("calls", content=offer, headers=SDP | {"Authorization": "Bearer ek_unknown"})
    known = {"Authorization": f"Bearer {http.post('client_secrets').json()['value']}"}
    assert (unknown.status_code, http.post("client_secrets", headers=known).status_code) == (401, 401)


def test_a_secret_serves_until_it_expires():
    clock, session = SimpleNamespace(now=1_000.0), Session.of(Settings())
    shared = SharedState(lambda: clock.now)
    secret = asyncio.run(shared.issue(session, 10))
    clock.now += 9.9
    assert (secret.expires_at, asyncio.run(shared.secret_of(secret.value)).session) == (1_010, session)
    clock.now += 0.2
    assert asyncio.run(shared.secret_of(secret.value)) is None


def test_the_oldest_secret_makes_way():
    shared, session = SharedState(), Session.of(Settings())
    issued = [asyncio.run(shared.issue(session, 600)) for _ in range(MOST_SECRETS + 1)]
    assert [secret for secret in issued if not asyncio.run(shared.secret_of(secret.value))] == issued[:1]
