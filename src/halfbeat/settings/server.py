"""How the server is reached, and how much work it takes."""

import re
from ipaddress import ip_address, ip_network

from pydantic import Field, field_validator

from halfbeat.settings.section import Origins, Section


class WebRtc(Section):
    addresses: tuple[str, ...] = ()  # For media. Empty: the one at which the offer arrived.
    stun: str | None = Field(None, pattern=r"^stun:[\w.-]+(:\d{1,5})?$")
    turn: str | None = Field(None, pattern=r"^turns?:[\w.-]+(:\d{1,5})?(\?transport=(udp|tcp))?$")
    turn_username: str | None = None
    turn_password_env: str | None = None

    @field_validator("addresses")
    @classmethod
    def _are_addresses(cls, given: tuple[str, ...]) -> tuple[str, ...]:
        if any(ip_address(address).is_unspecified for address in given):
            raise ValueError("give addresses that callers can reach, like 192.168.1.20")
        return given


class Server(Section):
    origins: Origins = ()  # Of other sites whose pages may use the server.
    hosts: tuple[str, ...] = ()  # Names by which it may be reached, beside localhost and addresses.
    proxies: tuple[str, ...] = ("127.0.0.1", "::1")  # Whose X-Forwarded-For is believed.
    max_calls: int | None = Field(None, ge=1, le=1_000)  # None: measured at the start.
    max_calls_per_address: int | None = Field(None, ge=1)  # None: 2, for locked client secrets only.
    max_calls_per_number: int = Field(2, ge=1)
    max_speech_streams: int | None = Field(None, ge=1, le=1_000)
    max_local_requests: int = Field(32, ge=1, le=1_000)
    max_requests: int = Field(256, ge=1, le=10_000)
    idle_seconds: float = Field(300, gt=0)
    drain_seconds: float = Field(300, ge=0)
    log_requests: bool = True

    @field_validator("hosts")
    @classmethod
    def _are_names(cls, given: tuple[str, ...]) -> tuple[str, ...]:
        if not all(re.fullmatch(r"[\w.-]+", host) for host in given):
            raise ValueError("give names like voice.example.com, with no port")
        return tuple(host.lower().rstrip(".") for host in given)

    @field_validator("proxies")
    @classmethod
    def _are_networks(cls, given: tuple[str, ...]) -> tuple[str, ...]:
        return tuple(str(ip_network(each.strip(), strict=False)) for each in given)
