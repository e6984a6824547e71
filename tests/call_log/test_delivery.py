"""To a real mail server, and to a receiver that checks with the Standard Webhooks library."""

import base64
import email
import email.policy
import socket
import threading
from http.server import BaseHTTPRequestHandler, HTTPServer
from types import SimpleNamespace

import pytest
from aiosmtpd.controller import Controller
from logged_calls import add_call
from standardwebhooks import Webhook
from waiting import eventually

from halfbeat.call_log import delivery
from halfbeat.errors import SettingError

SECRET = "whsec_" + base64.b64encode(b"a secret of the test's own").decode()
MESSAGE = "Zoë\r\nBcc: x@example.com", "555 0199", "Charge 4242 4242 4242 4242, s'il vous plaît."
KEPT_WORDS = "Charge [masked], s'il vous plaît."


@pytest.fixture
def receiver(monkeypatch):
    monkeypatch.setenv("HOOK_SECRET", SECRET)
    monkeypatch.setattr(delivery, "FIRST_WAIT_SECONDS", 0.01)
    state = SimpleNamespace(status=200, got=[])

    class Handler(BaseHTTPRequestHandler):
        def do_POST(self):
            body = self.rfile.read(int(self.headers["content-length"]))
            state.got.append((status := state.status, Webhook(SECRET).verify(body, dict(self.headers))))
            self.send_response(status)
            self.end_headers()

    with HTTPServer(("127.0.0.1", 0), Handler) as server:
        threading.Thread(target=server.serve_forever, args=(0.01,)).start()
        state.settings = {"url": f"http://127.0.0.1:{server.server_port}/hook", "secret_env": "HOOK_SECRET"}
        yield state
        server.shutdown()


@pytest.fixture
def mail_server():
    got = []

    async def handle(server, session, envelope):
        got.append(envelope)
        return "250 OK"

    with socket.create_server(("127.0.0.1", 0)) as free:
        port = free.getsockname()[1]
    handler = SimpleNamespace(handle_DATA=handle)
    server = Controller(handler, "127.0.0.1", port, server_hostname="localhost", ready_timeout=60)
    server.start()
    yield got, {"host": "127.0.0.1", "port": port, "sender": "agent@example.com", "to": "desk@example.com"}
    server.stop()


def sent(log):
    return next((each["deliveries"][0] for each in log.messages()["data"]), {"state": "", "problem": ""})


def test_a_webhook_is_signed_and_tried_again_after_a_restart(open_log, receiver):
    receiver.status, settings = 503, receiver.settings | {"events": ["message.taken", "call.ended"]}
    with open_log(webhook=settings).start() as log:
        call = add_call(log, [("Is there a sauna?",)], message=MESSAGE)
        assert eventually(lambda: "answered 503" in sent(log)["problem"])
    receiver.status = 204
    replicas = [open_log(webhook=settings).start() for _ in range(2)]
    assert eventually(lambda: sum(status == 204 for status, _ in receiver.got) == 2)
    assert eventually(lambda: sent(replicas[0])["state"] == "sent")
    for each in replicas:
        each.close()
    ended, taken = sorted(
        (body for status, body in receiver.got if status == 204), key=lambda body: body["type"]
    )
    assert (taken["type"], taken["data"]["words"], taken["data"]["call_id"]) == (
        "message.taken",
        KEPT_WORDS,
        call,
    )
    assert (ended["data"]["ending"], ended["data"]["data"][0]["heard"]) == ("closed", "Is there a sauna?")


def test_it_gives_up_in_the_end_and_says_so(open_log, receiver, monkeypatch):
    monkeypatch.setattr(delivery, "MOST_ATTEMPTS", 1)
    receiver.status = 302
    add_call(log := open_log(webhook=receiver.settings).start(), [], message=MESSAGE)
    assert eventually(lambda: sent(log)["state"] == "failed")
    assert [body["type"] for _, body in receiver.got] == ["message.taken"]


def test_a_message_goes_by_email_and_a_name_adds_no_header(open_log, mail_server):
    got, settings = mail_server
    add_call(log := open_log(email=settings | {"security": "none"}).start(), [], message=MESSAGE)
    assert eventually(lambda: sent(log)["state"] == "sent")
    [envelope] = got
    mail = email.message_from_bytes(envelope.content, policy=email.policy.default)
    assert (envelope.rcpt_tos, mail["Bcc"]) == (["desk@example.com"], None)
    assert mail["Subject"].startswith("Message from Zoë")
    assert KEPT_WORDS in mail.get_content() and "555 0199" in mail.get_content()


def test_mail_is_not_sent_in_the_clear_unless_that_is_asked_for(open_log, mail_server):
    got, settings = mail_server
    add_call(log := open_log(email=settings).start(), [], message=MESSAGE)
    assert eventually(lambda: "STARTTLS" in sent(log)["problem"])
    assert (sent(log)["state"], got) == ("pending", [])


def test_a_missing_secret_is_named_at_the_start(open_log):
    with pytest.raises(SettingError, match="Set NO_SUCH_SECRET"):
        open_log(webhook={"url": "http://127.0.0.1:9/", "secret_env": "NO_SUCH_SECRET"}).start()
