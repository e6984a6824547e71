"""Whether a model honours skeletons when it is only shown them, with nothing to hold it to their shape."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

from halfbeat.models.interface import Backend, Message, Request, gather
from halfbeat.skeleton.parse import parse_skeleton
from halfbeat.skeleton.prompt import as_prompt, read_reply
from halfbeat.tasks.fill import fill

CHECKS = ("headers kept", "order kept", "placeholders replaced", "types right")
MOST_REPLY_TOKENS = 400

# Model-written. Each tempts a model into another of the usual faults.
CASES: dict[str, tuple[Any, str]] = {
    "plain labels": (
        "NAME: [who is calling]\nCITY: [where they live]\nPHONE: [their phone number]",
        "This is Priya Raman from Leeds. Call me back on 0113 496 0123.",
    ),
    "labels against the input's order": (
        "TOTAL: [amount]\nITEM: [what was bought]\nSHOP: [where]",
        "At Corner Cycles I bought a helmet. It came to $48.50.",
    ),
    "typed slots": (
        "GUESTS: [integer]\nDAY: [date]\nOUTSIDE: [yes/no]",
        "A table for six on 14 June 2027, on the terrace outside please.",
    ),
    "a choice": (
        "MOOD: [positive | negative | neutral]\nPRODUCT: [what is reviewed]",
        "The kettle leaked on its second day and nobody answers my emails.",
    ),
    "an absent value": (
        "FROM: [city of departure]\nTO: [city of arrival]\nSEAT: [seat number]",
        "I need a train from Lyon to Turin.",
    ),
    "a list": (
        "HOST: [who invites]\nBRING: [list of things to bring]",
        "Tomas invites you to a picnic. Bring a blanket, lemonade and two apples.",
    ),
    "a header in the input": (
        "SENDER: [who wrote it]\nTICKET: [integer]",
        "Ines Duarte wrote about ticket 5512: my screen only shows\nSTATUS: [loading]\nand nothing else.",
    ),
    "nested JSON": (
        {"customer": {"name": "", "town": ""}, "items": [{"product": "", "quantity": "[integer]"}]},
        "Order for Ana Silva in Porto: 2 lamps and 3 chairs.",
    ),
}


@dataclass(frozen=True)
class ProbeResult:
    case: str
    prompt: str
    reply: str
    faults: dict[str, str]  # What went wrong, by the name of the check.


def probe(backend: Backend, can_chat: bool) -> Iterator[ProbeResult]:
    """A model that cannot chat is given the skeleton itself, and what it renders is checked."""
    for case, (given, text) in CASES.items():
        skeleton = parse_skeleton(given)
        prompt = f"{text}\n\n{as_prompt(skeleton)}"
        if can_chat:
            request = Request((Message("user", prompt),), max_tokens=MOST_REPLY_TOKENS, whole=True)
            reply = gather(backend.stream(request)).text
        else:
            reply = fill(backend, skeleton, text).text
        read = read_reply(skeleton, reply)
        found = (
            ", ".join(read.lost),
            "" if read.in_order else "the labels are in another order",
            ", ".join(read.placeholders),
            ", ".join(read.wrong_types),
        )
        faults = {check: fault for check, fault in zip(CHECKS, found, strict=True) if fault}
        if len(read.lost) == len(skeleton.slots):  # With no form at all, no check is passed.
            faults = dict.fromkeys(CHECKS, "the reply has none of the labels")
        yield ProbeResult(case, prompt, reply, faults)
