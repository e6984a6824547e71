"""Phone calls through Twilio. No session can change this, since it names addresses."""

import os
import re

from pydantic import field_validator

from halfbeat.errors import SettingError
from halfbeat.settings.section import ADDRESS, Section, Variable
from halfbeat.settings.transfers import Destination

VOICE_PATH = "/v1/twilio/voice"


class Twilio(Section):
    public_url: str
    auth_token_env: Variable = "TWILIO_AUTH_TOKEN"
    forward_to: Destination | None = None  # For a call that cannot be taken. None: it gets the busy signal.
    api_url: str = "https://api.twilio.com"

    @field_validator("public_url", "api_url")
    @classmethod
    def _is_an_address(cls, given: str) -> str:
        given = given.strip().rstrip("/").removesuffix(VOICE_PATH)
        if not ADDRESS.fullmatch(given) or re.search("[?#]", given):
            raise ValueError("give an address like https://voice.example.com, with no password or query")
        scheme, _, rest = given.partition(":")
        return f"{scheme.lower()}:{rest}"

    @property
    def socket_url(self) -> str:
        return "ws" + self.public_url.removeprefix("http")

    def auth_token(self) -> str:
        if not (token := os.environ.get(variable := self.auth_token_env, "").strip()):
            # Some tokens would pass for a variable's name, if pasted in its place.
            shown = variable if variable.isupper() else "the variable that twilio.auth_token_env names"
            raise SettingError(f"Twilio's signatures cannot be checked. Set {shown} to the auth token.")
        return token
