"""The tools that a config file gives. No session can change these, since they name addresses and programs."""

import os
import re
import shlex
from pathlib import Path
from typing import Annotated, Literal, Self
from urllib.parse import urlsplit

from pydantic import AfterValidator, Field, JsonValue, field_validator, model_validator

from halfbeat.errors import SettingError
from halfbeat.settings.section import ADDRESS, Phrase, Section, Variable

FIELD = re.compile(r"\{([\w-]+)\}")


def _address(given: str) -> str:
    address = (given := given.strip()).partition("?")[0]
    if not ADDRESS.fullmatch(address) or urlsplit(given).port == 0 or not given.isprintable():
        raise ValueError("give an address like http://127.0.0.1:9000/path, with no password in it")
    return given


Address = Annotated[str, AfterValidator(_address)]


class ToolWording(Section):
    """The operator's words for one tool. `{name}` stands for an argument, or for a field of the result."""

    questions: dict[str, Phrase] = Field(default_factory=dict)  # By argument.
    read_back: Phrase | None = None
    result: Phrase | None = None


MESSAGE_TOOL = "take_callers_message"
MESSAGE_WORDING = ToolWording(
    questions={"name": "What's your name?", "message": "And what's the message?"},
    read_back="Your message is: {message} That's from {name}, on {phone}. Shall I send it?",
    result="I've taken your message. Is there anything else?",
)


class RemoteTools(Section):
    api_key_env: Variable | None = None
    api_key_header: str | None = Field(None, pattern=r"^[A-Za-z0-9_-]+$")  # None: as a bearer token.
    timeout_s: float = Field(15, gt=0, le=3_600)
    speak_errors: bool = False

    def headers(self) -> dict[str, str]:
        if not (variable := self.api_key_env):
            return {}
        if not ((key := os.environ.get(variable, "").strip()) and key.isascii() and key.isprintable()):
            # Some keys would pass for a variable's name, if pasted in its place.
            shown = variable if variable.isupper() else "the variable that its api_key_env names"
            raise SettingError(f"A tool has no usable key. Set {shown} to the key alone.")
        return {self.api_key_header: key} if self.api_key_header else {"Authorization": f"Bearer {key}"}


class McpServer(RemoteTools):
    url: Address | None = None
    command: tuple[str, ...] = ()
    folder: Path | None = None  # Where the command runs.
    env: tuple[Variable, ...] = ()  # The variables that it gets, beside the likes of PATH.
    tools: tuple[str, ...] | None = None  # None: all.
    read_only: tuple[str, ...] = ()  # Beside those that the server marks so.

    @property
    def label(self) -> str:
        """Without what may be secret."""
        return urlsplit(self.url).netloc if self.url else " ".join(self.command[:2])

    @field_validator("command", mode="before")
    @classmethod
    def _may_be_a_line(cls, given: object) -> object:
        return shlex.split(given, posix=os.name == "posix") if isinstance(given, str) else given

    @model_validator(mode="after")
    def _has_one_way_in(self) -> Self:
        if bool(self.url) == bool(self.command):
            raise ValueError("give either url or command")
        return self


class Webhook(RemoteTools):
    name: str = Field(pattern=r"^[A-Za-z0-9_-]{1,64}$")
    description: str = Field(min_length=1, max_length=1_000)
    url: Address
    method: Literal["POST", "GET"] = "POST"
    parameters: dict[str, JsonValue] = Field(default_factory=dict)  # A JSON Schema.
    read_only: bool = False

    @field_validator("method", mode="before")
    @classmethod
    def _in_any_case(cls, given: object) -> object:
        return given.upper() if isinstance(given, str) else given
