"""Whether a reply offers the remedy that was decided on: written jointly, in turn, or step by step."""

import re
import time
from statistics import fmean

from halfbeat.evaluate.machine import machine
from halfbeat.lab.bench.draft.prompts import WRITTEN, complaints
from halfbeat.lab.bench.measures import Report, progress, spread
from halfbeat.models.interface import Message, Request, gather
from halfbeat.models.planner.backend import Planner
from halfbeat.skeleton.headers import split_header
from halfbeat.skeleton.parse import parse_skeleton

WAYS = "jointly", "in turn", "step by step"
MOST_STEP_TOKENS = 200
_REMEDIES = {
    "refund": r"refund|money back|reimburs",
    "replacement": r"replac|exchang|new one|(?:send|provide|give)\b[^.]{0,25}\bnew\b",
    "repair": r"repair|\bfix",
    "voucher": r"voucher|coupon|credit|gift card|discount",
}


def remedies_in(text: str) -> set[str]:
    return {name for name, pattern in _REMEDIES.items() if re.search(pattern, text, re.I)}


def agree(remedy: str, reply: str) -> bool:
    """The reply offers something, and nothing that the remedy does not name."""
    return bool(offered := remedies_in(reply)) and offered <= remedies_in(remedy)


def bench_complaints(planner: Planner, count: int) -> Report:
    _written(planner, "It broke.", WAYS[0])
    details = []
    for text in progress(complaints(count), "Writing"):
        for way in WAYS:
            planner.prefixes.clear()
            started = time.perf_counter()
            remedy, reply = _written(planner, text, way)
            details.append((way, (time.perf_counter() - started) * 1000, remedy, reply))
    rows = [
        {"way": way, "n": len(own), **spread([ms for ms, _, _ in own])}
        | {"has_both": round(fmean(bool(remedy and reply) for _, remedy, reply in own), 2)}
        | {"agree": round(fmean(agree(remedy, reply) for _, remedy, reply in own), 2)}
        for way in WAYS
        if (own := [(ms, remedy, reply) for name, ms, remedy, reply in details if name == way])
    ]
    return {"machine": machine(), "complaints": rows, "details": details}


def _written(planner: Planner, text: str, way: str) -> tuple[str, str]:
    skeleton = parse_skeleton(WRITTEN["skeleton"])
    if way != "step by step":
        filled = gather(
            planner.stream(Request((Message("user", text),), skeleton, jointly=way == "jointly"))
        ).filled
        assert filled
        return filled.values["REMEDY"] or "", filled.values["SHORT REPLY"] or ""
    messages = Message("system", skeleton.instructions), Message("user", WRITTEN["step_by_step"].format(text))
    parts, name = dict.fromkeys(("issue", "remedy", "reply", ""), ""), ""
    for line in gather(planner.stream(Request(messages, max_tokens=MOST_STEP_TOKENS))).text.splitlines():
        name, line = split_header(line, {label: label for label in parts if label}) or (name, line)
        parts[name] += f" {line}"
    return parts["remedy"].strip(), parts["reply"].strip()
