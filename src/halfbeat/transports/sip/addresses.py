"""Network addresses and SIP URIs."""

import re
import socket
from ipaddress import ip_address
from urllib.parse import unquote

from aiosipua import SipRequest
from aiosipua.utils import format_addr

from halfbeat.settings.sip import Sip
from halfbeat.transports.phone import caller_number

Address = tuple[str, int]


def family_of(host: str) -> socket.AddressFamily:
    return socket.AF_INET6 if ":" in host else socket.AF_INET


def usable(host: str, port: int, peer: Address) -> Address | None:
    """An address that `peer` has named, unless it is a name or could not be a phone near it."""
    try:
        named, near = ip_address(host.strip("[]")), ip_address(peer[0])
    except ValueError:
        return None
    misplaced = named.is_multicast or named.is_unspecified or (named.is_loopback and not near.is_loopback)
    return None if misplaced or named.version != near.version or not 0 < port < 2**16 else (str(named), port)


def own_address(settings: Sip, bound: Address, peer: Address) -> Address:
    """Where `peer` can reach the socket that is bound there."""
    if settings.public_address or not ip_address(bound[0]).is_unspecified:
        return settings.public_address or bound[0], bound[1]
    with socket.socket(family_of(peer[0]), socket.SOCK_DGRAM) as probe:
        probe.connect(peer)  # Sends nothing: it only has the route chosen.
        return probe.getsockname()[0], bound[1]


def uri_in(header: str | None) -> str:
    """As it was written. aiosipua rewrites tel: URIs, and those with parameters before the @."""
    bracketed = re.search(r"<([^<>]*)>[^<>]*$", header or "")
    return (bracketed[1] if bracketed else (header or "").partition(";")[0]).strip()


def number_of(invite: SipRequest) -> str:
    """The caller's number, unless they have withheld it."""
    if re.search(r"\b(id|user)\b", invite.get_header("privacy") or "", re.IGNORECASE):
        return ""
    user = re.match(r"tel:([^;]*)|sips?:([^;@]*)[^@]*@", uri_in(invite.get_header("from")), re.IGNORECASE)
    return caller_number(unquote(user[1] or user[2] or "")) if user else ""


def uri_for(to: str, settings: Sip, peer: Address) -> str:
    """A number is dialled at the provider."""
    return to if "@" in to else f"sip:{to}@{settings.domain or settings.server or format_addr(*peer)}"
