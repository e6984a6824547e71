"""Where clients put what they want of one response."""

from collections.abc import Sequence

from halfbeat.dialogue.options import Direction
from halfbeat.transports.realtime.client_events import ResponseOptions
from halfbeat.transports.realtime.items import Item, MessageItem, TextPart
from halfbeat.values.quotations import after_colon, quotations


def direction_of(options: ResponseOptions, standing: str, items: Sequence[Item]) -> Direction | None:
    """`standing` is the session's instructions, and `items` what the response is to follow."""
    apart = options.conversation == "none"
    # LiveKit puts the session's instructions first.
    if own := (options.instructions or "").strip().removeprefix(standing.strip()).strip():
        return Direction(own, apart=apart)
    messages = [item for item in items if isinstance(item, MessageItem)]
    system = "\n".join(item.message.text for item in messages if item.role == "system")
    if system and apart and options.input:
        return Direction(system, apart=True)
    if not (messages and (last := messages[-1]) is items[-1]):
        return None
    # A program that greets first often types its wish as the user's first message.
    is_first = all(item.role == "system" for item in messages[:-1])
    is_typed = all(isinstance(part, TextPart) for part in last.content)
    text = last.message.text
    may_direct = last.role == "system" or (last.role == "user" and is_first and is_typed)
    if may_direct and (after_colon(text) or any(quotations(text))):
        return Direction(text, binding=False)
    return None
