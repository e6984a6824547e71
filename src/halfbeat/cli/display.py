"""How a conversation looks in a terminal."""

import json

from halfbeat.call import events
from halfbeat.documents.index import Source
from halfbeat.values.text import printable

BAR_WIDTH = 50


def source_line(source: Source) -> str:
    page = f", page {source.passage.page}" if source.passage.page else ""
    return printable(f"Source: {source.file}{page} ({source.passage.heading})")


def timeline_lines(timed: events.ReplyTimed, budget_ms: float) -> list[str]:
    scale = BAR_WIDTH / max(timed.first_audio_ms, budget_ms)
    lines = []
    for stage in sorted(timed.stages, key=lambda stage: stage.start_ms):
        start = max(round(stage.start_ms * scale), 0)
        cells = list((" " * start + "#" * max(round(stage.end_ms * scale) - start, 1)).ljust(BAR_WIDTH + 1))
        cells[round(budget_ms * scale)] = "|"
        lines.append(f"  {stage.name:<12}{''.join(cells)} {stage.start_ms:5.0f} to {stage.end_ms:4.0f} ms")
    verdict = "within" if timed.first_audio_ms <= budget_ms else "over"
    last = f"  First audio {timed.first_audio_ms:.0f} ms later, {verdict} the {budget_ms:.0f} ms budget (|)"
    return [*lines, last]


def show(event: events.Event, budget_ms: float) -> None:
    match event:
        case events.TranscriptCommitted(text=text) if text:
            print(f"\nYou: {text}", flush=True)
        case events.Answered(answer) if answer.sources:
            print(*map(source_line, answer.sources), sep="\n", flush=True)
        case events.ReplyText(text):
            print(f"halfbeat: {text.strip()}", flush=True)
        case events.ToolRan(call, result):
            print(f"Tool: {call.name}({json.dumps(call.arguments)}) gave {result:.200}", flush=True)
        case events.HandedOff():
            print("The call is handed off.", flush=True)
        case events.ReplyTimed():
            print(*timeline_lines(event, budget_ms), sep="\n", flush=True)
        case events.ReplyEnded(problem=message) | events.Refused(message=message) if message:
            print(f"Error: {message}", flush=True)
