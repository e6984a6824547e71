"""The phone line over SIP. No session can change this."""

import re
from ipaddress import ip_address, ip_network
from typing import Self
from urllib.parse import urlsplit

from pydantic import Field, field_validator, model_validator

from halfbeat.settings.section import Section, Variable
from halfbeat.settings.transfers import Destination

SIP_PORT = 5060
_USER = r"^[A-Za-z0-9_.!~*'()&=+$-]+$"


def host_and_port(given: str) -> tuple[str, int]:
    url = urlsplit(f"//{given}")
    return url.hostname or "", SIP_PORT if url.port is None else url.port


class Sip(Section):
    listen: str | None = None  # None: any free port, when registering.
    allow: tuple[str, ...] = ()  # Addresses or networks that calls may come from, beside the server's.
    server: str | None = None
    user: str | None = Field(None, pattern=_USER)
    password_env: Variable | None = None
    auth_user: str | None = Field(None, pattern=r"^[!#-\[\]-~]+$")  # None: the same as `user`.
    domain: str | None = None  # What follows the @ in addresses. None: the server.
    public_address: str | None = None
    rtp_ports: tuple[int, int] = (10_000, 20_000)
    forward_to: Destination | None = None  # Where calls go while there is no room. None: the busy tone.
    refresh_seconds: float = Field(30, ge=1, le=3_600)
    timeout_seconds: float = Field(30, ge=1, le=3_600)

    @field_validator("allow", mode="before")
    @classmethod
    def _may_be_one(cls, given: object) -> object:
        return (given,) if isinstance(given, str) else given

    @field_validator("allow")
    @classmethod
    def _are_networks(cls, given: tuple[str, ...]) -> tuple[str, ...]:
        try:
            return tuple(str(ip_network(each.strip(), strict=False)) for each in given)
        except ValueError:
            raise ValueError("give addresses or networks, like 192.0.2.7 or 192.0.2.0/24") from None

    @field_validator("listen", "server", "domain")
    @classmethod
    def _is_a_host(cls, given: str | None) -> str | None:
        if given is None:
            return None
        given = given.strip().lower().removeprefix("sip:").removesuffix(";transport=udp")
        if given.startswith("sips:") or ";transport=" in given:
            raise ValueError("SIP is carried over UDP only. Give the host that takes UDP")
        if not re.fullmatch(r"(\[[\da-f:.]+\]|([\w-]{1,63}\.)*[\w-]{1,63}\.?)(:\d{1,5})?", given, re.ASCII):
            raise ValueError("give a host, with a port if it is not 5060, like 192.0.2.7:5060")
        host_and_port(given)  # Checks the port's range.
        return given

    @field_validator("listen")
    @classmethod
    def _is_an_address(cls, given: str | None) -> str | None:
        try:
            ip_address(host_and_port(given or "0.0.0.0")[0])
        except ValueError:
            raise ValueError("give one of this machine's addresses and a port, like 0.0.0.0:5060") from None
        return given

    @field_validator("public_address")
    @classmethod
    def _can_be_reached(cls, given: str | None) -> str | None:
        if given is not None and ip_address(given).is_unspecified:
            raise ValueError("give the address at which the provider reaches this machine")
        return given

    @field_validator("user", "auth_user", "forward_to", mode="before")
    @classmethod
    def _may_be_a_number(cls, given: object) -> object:
        return str(given) if type(given) is int else given

    @field_validator("rtp_ports")
    @classmethod
    def _are_a_range(cls, given: tuple[int, int]) -> tuple[int, int]:
        if not 1_024 <= given[0] < given[1] <= 65_535:
            raise ValueError("give the first port and the last, like [10000, 20000]")
        return given

    @model_validator(mode="after")
    def _says_who_may_call(self) -> Self:
        if bool(self.server) != bool(self.user) or (self.password_env and not self.server):
            raise ValueError("to register, give server and user, and password_env if there is a password")
        if not self.server and bool(self.listen) != bool(self.allow):
            raise ValueError("a trunk needs both listen and allow, the addresses that calls come from")
        return self
