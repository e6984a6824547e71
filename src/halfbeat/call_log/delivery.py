"""Sends messages and ended calls on, by email or a signed webhook, until each is accepted."""

import base64
import binascii
import hmac
import json
import logging
import smtplib
import ssl
import time
from email.message import EmailMessage
from email.utils import formatdate
from typing import Any

import httpx2
from sqlalchemy import Connection, Row, select

from halfbeat.call_log import queries
from halfbeat.call_log.database import Database
from halfbeat.call_log.entries import Json
from halfbeat.call_log.tables import deliveries, messages
from halfbeat.errors import SettingError
from halfbeat.runtime import metrics
from halfbeat.settings.call_log import EmailDelivery, WebhookDelivery, secret_in

log = logging.getLogger(__name__)
TIMEOUT_SECONDS = 10
CLAIM_SECONDS = 30  # For this long no other replica tries the same delivery.
FIRST_WAIT_SECONDS, LONGEST_WAIT_SECONDS, MOST_ATTEMPTS = 2, 3_600, 83  # Three days in all.
SMTP_PORTS = {"starttls": 587, "tls": 465, "none": 25}


class WebhookSender:
    """Signs as the Standard Webhooks specification says."""

    def __init__(self, settings: WebhookDelivery) -> None:
        self._url, secret = settings.url, secret_in(settings.secret_env, "webhook.secret_env")
        try:
            is_encoded = secret.startswith("whsec_")
            self._key = base64.b64decode(secret[6:] + "==") if is_encoded else secret.encode()
        except binascii.Error:
            raise SettingError(
                "The webhook's secret starts with whsec_, so the rest must be base64."
            ) from None
        self._client = httpx2.Client(timeout=TIMEOUT_SECONDS)

    def send(self, event: str, subject: Json) -> None:
        body = json.dumps(
            {"type": event, "timestamp": subject.get("at") or subject["ended_at"], "data": subject}
        )
        name, now = subject["id"], str(int(time.time()))
        signature = base64.b64encode(hmac.digest(self._key, f"{name}.{now}.{body}".encode(), "sha256"))
        headers = {
            "webhook-id": name,
            "webhook-timestamp": now,
            "webhook-signature": f"v1,{signature.decode()}",
        }
        headers["content-type"] = "application/json"
        with self._client.stream("POST", self._url, content=body, headers=headers) as response:
            if (
                not response.is_success
            ):  # The library's own error would show the address, which may be secret.
                raise OSError(f"the webhook answered {response.status_code}")


class EmailSender:
    def __init__(self, settings: EmailDelivery) -> None:
        self._settings = settings
        self._password = settings.password_env and secret_in(settings.password_env, "email.password_env")

    def send(self, event: str, subject: Json) -> None:
        settings = self._settings
        place = settings.host, settings.port or SMTP_PORTS[settings.security]
        # With no name of its own, smtplib would look this machine up in the DNS.
        options: Json = {"local_hostname": settings.sender.partition("@")[2], "timeout": TIMEOUT_SECONDS}
        if settings.security == "tls":
            options["context"] = ssl.create_default_context()
        with (smtplib.SMTP_SSL if settings.security == "tls" else smtplib.SMTP)(*place, **options) as server:
            if settings.security == "starttls":
                server.starttls(context=ssl.create_default_context())
            if settings.user and self._password:
                server.login(settings.user, self._password)
            if refused := server.send_message(self._mail(subject)):
                log.warning("The mail server refused %s. The others got the message.", ", ".join(refused))

    def _mail(self, message: Json) -> EmailMessage:
        mail, settings = EmailMessage(), self._settings
        # A header decodes =?...?=, by which a name could bring a line break in.
        name = " ".join(message["name"].replace("=?", "= ?").split())[:80]
        mail["Subject"] = f"Message from {name or 'a caller'}"
        mail["From"], mail["To"], mail["Date"] = settings.sender, ", ".join(settings.to), formatdate()
        mail["Message-ID"] = f"<{message['id']}@{settings.sender.partition('@')[2]}>"
        mail["Auto-Submitted"] = "auto-generated"
        lines = "Name: {name}\nNumber: {number}\nTaken: {at}\nCall: {call_id}\n\n{words}\n"
        mail.set_content(lines.format(**message), cte="quoted-printable")
        return mail


class Outbox:
    """One channel's deliveries. They wait in the database, for any replica and through any restart."""

    def __init__(self, database: Database, channel: str, sender: EmailSender | WebhookSender) -> None:
        self.channel, self._database, self._sender = channel, database, sender

    def send_next(self) -> bool:
        """False if none is due."""
        due = select(deliveries).where(
            deliveries.c.channel == self.channel, deliveries.c.due_at <= time.time()
        )
        due = due.order_by(deliveries.c.due_at).limit(1)
        with self._database.reading() as connection:
            if not connection.execute(due).first():
                return False
        with self._database.writing() as connection:
            if not (delivery := connection.execute(due).first()):
                return False
            attempts = delivery.attempts + 1
            self._update(connection, delivery, attempts=attempts, due_at=time.time() + CLAIM_SECONDS)
            subject = _subject(connection, delivery)
        outcome: Json = {"state": "sent", "due_at": None, "problem": ""}
        try:
            self._sender.send(delivery.event, subject)
        except (OSError, ValueError, httpx2.HTTPError) as error:
            outcome = self._after_failure(delivery, attempts, f"{type(error).__name__}: {error}"[:300])
        metrics.DELIVERIES.labels(self.channel, outcome["state"]).inc()
        with self._database.writing() as connection:
            self._update(connection, delivery, **outcome)
        return True

    def _after_failure(self, delivery: Row[Any], attempts: int, problem: str) -> Json:
        if attempts >= MOST_ATTEMPTS:
            log.error("Gave up sending %s by %s. %s", delivery.subject, self.channel, problem)
            return {"state": "failed", "due_at": None, "problem": problem}
        wait = min(FIRST_WAIT_SECONDS * 2 ** (attempts - 1), LONGEST_WAIT_SECONDS)
        log.warning(
            "Could not send %s by %s. Next try in %d s. %s", delivery.subject, self.channel, wait, problem
        )
        return {"state": "pending", "due_at": time.time() + wait, "problem": problem}

    def _update(self, connection: Connection, delivery: Row[Any], **values: Any) -> None:
        is_it = (deliveries.c.subject == delivery.subject) & (deliveries.c.channel == self.channel)
        connection.execute(deliveries.update().where(is_it).values(values))


def _subject(connection: Connection, delivery: Row[Any]) -> Json:
    if delivery.event == "message.taken":
        [message] = queries.found_messages(connection, messages.c.id == delivery.subject)
        return {name: value for name, value in message.items() if name not in ("deliveries", "done")}
    call = queries.call_row(connection, delivery.call_id)
    assert call  # Its deliveries are deleted with it.
    return queries.whole_calls(connection, [call])[0]
