"""The call log, as lines for a terminal."""

import json
from datetime import datetime, tzinfo

from halfbeat.call_log.entries import MISSED, Json


def printable(line: str) -> str:
    """A caller's words must not move the cursor or start a line of their own."""
    return "".join(character if character.isprintable() else " " for character in line).rstrip()


def list_lines(calls: Json, zone: tzinfo | None) -> list[str]:
    lines = [line for call in calls["data"] for line in (_heading(call, zone), f"    {call['opening']}")]
    return _with_count([line for line in lines if line.strip()], calls, "No calls were found.")


def call_lines(call: Json, zone: tzinfo | None) -> list[str]:
    lines = [_heading(call, zone)]
    for turn in call["data"]:
        lines += ["", f"Caller: {turn['heard']}"] if turn["heard"] else [""]
        for tool in turn["tools"]:
            lines.append(f"Tool:   {tool['name']} {json.dumps(tool['arguments'])} -> {tool['result']}")
        lines += [f"Agent:  {turn['said']}"] if turn["said"] else []
        notes = [
            turn["outcome"] != "other" and turn["outcome"],
            turn["ending"] not in ("completed", "failed") and turn["ending"],
            turn["problem"],
            *dict.fromkeys(source["file"] for source in turn["sources"]),
            turn["confidence"] and f"{turn['confidence']:.0%} sure",
            turn["first_audio_ms"] and f"{turn['first_audio_ms']:.0f} ms",
        ]
        lines += [f"        ({', '.join(note for note in notes if note)})"] if any(notes) else []
    return lines + [line for message in call["messages"] for line in ("", *_message(message, zone))]


def unanswered_lines(groups: Json) -> list[str]:
    lines = []
    for group in groups["data"]:
        kinds = ", ".join(f"{group[name]} {name}" for name in MISSED if group[name])
        others = {example["question"]: None for example in group["examples"]}
        lines.append(f"{group['count']:>5}  {group['question']}  ({kinds})")
        lines += [f"       {question}" for question in others if question != group["question"]]
    return _with_count(lines, groups, "No question is unanswered.")


def message_lines(messages: Json, zone: tzinfo | None) -> list[str]:
    lines = [line for message in messages["data"] for line in _message(message, zone)]
    return _with_count(lines, messages, "No messages were left.")


def _heading(call: Json, zone: tzinfo | None) -> str:
    facts = [
        f"{call['transport']} {call['caller']}".strip(),
        f"{call['seconds']:.0f} s",
        *(f"{call[name]} {name}" for name in ("answered", "unanswered") if call[name]),
        call["message_count"] and "left a message",
        call["handoff"] and "handed off",
        (call["ending"] or "in progress").replace("_", " "),
    ]
    return f"{_local(call['started_at'], zone)}  {call['id']}  {', '.join(filter(None, facts))}"


def _message(message: Json, zone: tzinfo | None) -> list[str]:
    sent = [f"    {each['channel']}: {each['state']}. {each['problem']}" for each in message["deliveries"]]
    heading = f"{_local(message['at'], zone)}  Message from {message['name']}, {message['number']}"
    return [heading + (" (done)" if message["done"] else ""), f"    {message['words']}", *sent]


def _local(moment: str, zone: tzinfo | None) -> str:
    return f"{datetime.fromisoformat(moment).astimezone(zone):%Y-%m-%d %H:%M}"


def _with_count(lines: list[str], page: Json, if_none: str) -> list[str]:
    more = [f"These are {len(page['data'])} of {page['total']:,}. Raise --limit for more."] * page["has_more"]
    return lines + more or [if_none]
