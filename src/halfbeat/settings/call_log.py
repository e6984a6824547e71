"""Where calls are kept and where messages go. No session can change these."""

import os
import re
from pathlib import Path
from typing import Annotated, Literal, Self

from pydantic import AfterValidator, Field, field_validator, model_validator

from halfbeat.errors import SettingError
from halfbeat.settings.section import Section, Variable
from halfbeat.settings.tools import Address

SQLITE = "sqlite:///"
_SERVER = r"([^@/]*@)?(\[[\da-fA-F:.]+\]|[\w.-]*)(:\d{1,5})?(/[^@]*)?"
Notification = Literal["message.taken", "call.ended"]


def _mailbox(given: str) -> str:
    if not re.fullmatch(r"[\w.+'%-]+@[\w.-]+", given := given.strip(), re.ASCII):
        raise ValueError("give an address like desk@example.com")
    return given


Mailbox = Annotated[str, AfterValidator(_mailbox)]


def secret_in(variable: str, setting: str) -> str:
    if not (secret := os.environ.get(variable, "").strip()):
        shown = variable if variable.isupper() else "the variable that it names"  # It may be a pasted secret.
        raise SettingError(f"Setting call_log.{setting} finds no secret. Set {shown}.")
    return secret


class EmailDelivery(Section):
    host: str = Field(pattern=r"^[\w.:-]+$")
    port: int | None = Field(None, ge=1, le=65_535)  # None: the usual one for `security`.
    security: Literal["starttls", "tls", "none"] = "starttls"
    user: str | None = None
    password_env: Variable | None = None
    sender: Mailbox
    to: tuple[Mailbox, ...] = Field(min_length=1, max_length=20)

    @field_validator("to", mode="before")
    @classmethod
    def _may_be_one(cls, given: object) -> object:
        return (given,) if isinstance(given, str) else given

    @model_validator(mode="after")
    def _logs_in_whole(self) -> Self:
        if bool(self.user) != bool(self.password_env):
            raise ValueError("give both user and password_env, or neither")
        return self


class WebhookDelivery(Section):
    url: Address
    secret_env: Variable
    events: tuple[Notification, ...] = Field(("message.taken",), min_length=1)


class CallLogSettings(Section):
    url: str | None = None  # None: nothing of a call is kept.
    password_env: Variable | None = None
    spool: Path | None = None  # None: beside an SQLite file, or in the user's state folder.
    record: bool = True  # False: a call goes as it would with the log, and nothing is kept or sent.
    keep_days: float = Field(90, gt=0, le=36_500)
    keep_audio: bool = False
    unsure_below: float = Field(0.85, ge=0, le=1)
    messages: bool = True
    email: EmailDelivery | None = None
    webhook: WebhookDelivery | None = None

    @field_validator("url")
    @classmethod
    def _is_a_database(cls, given: str | None) -> str | None:
        if given is None:
            return None
        scheme, _, rest = given.strip().partition("://")
        kind = scheme.lower().partition("+")[0]
        if kind == "sqlite" and rest.startswith("/") and rest[1:] not in ("", ":memory:"):
            return SQLITE + rest[1:]
        if kind in ("postgres", "postgresql") and re.fullmatch(_SERVER, rest):
            return f"postgresql://{rest}"
        raise ValueError("give a file like sqlite:///calls.db, or postgresql://user@host/database")

    @model_validator(mode="after")
    def _has_a_log_to_send_from(self) -> Self:
        if (self.email or self.webhook) and not self.url:
            raise ValueError("email and webhook need url, since what they send waits in the log")
        return self

    @property
    def file(self) -> Path | None:
        """None unless the database is SQLite."""
        return Path(self.url.removeprefix(SQLITE)) if self.url and self.url.startswith(SQLITE) else None

    def anchored(self, folder: Path) -> Self:
        url = f"{SQLITE}{(folder / self.file.expanduser()).absolute()}" if self.file else self.url
        return self.updated({"url": url, "spool": self.spool and folder / self.spool.expanduser()})
