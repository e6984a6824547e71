"""A chat model's tokens: chat markup, and the bytes that each token spells."""

import json
import re
from collections.abc import Sequence
from functools import cached_property
from pathlib import Path

from halfbeat.models.checkpoints.families import ChatFormat
from halfbeat.models.generation.branches import Branch
from halfbeat.models.interface import Message
from halfbeat.runtime.tokens import Tokens

# A byte-level vocabulary writes printable bytes as themselves, and the rest as U+0100 onwards.
_PRINTABLE = [*range(33, 127), *range(161, 173), *range(174, 256)]
_UNPRINTABLE = dict(enumerate((byte for byte in range(256) if byte not in _PRINTABLE), 256))

_CONTROL = re.compile(r"(<\|\w+\|>)")


class ChatTokens(Tokens):
    def __init__(self, file: Path, chat: ChatFormat | None = None) -> None:
        super().__init__(file)
        self.chat = chat or ChatFormat()

    @cached_property
    def opens(self) -> int:
        return self.id_of("<|im_start|>")

    @cached_property
    def closes(self) -> int:
        return self.id_of("<|im_end|>")

    @cached_property
    def pieces(self) -> list[bytes]:
        """By token. A control token spells nothing."""
        added, vocabulary = self.tokenizer.get_added_tokens_decoder(), self.tokenizer.get_vocab()
        controls = {number for number, token in added.items() if token.special}
        pieces = {number: piece for piece, number in vocabulary.items() if number not in controls}
        return [
            pieces.get(number, "").translate(_UNPRINTABLE).encode("latin-1", "ignore")
            for number in range(max(*pieces, *controls) + 1)
        ]

    @cached_property
    def spelling(self) -> dict[bytes, list[int]]:
        """The tokens that spell a piece, in any letter case."""
        found: dict[bytes, list[int]] = {}
        for number, piece in enumerate(self.pieces):
            found.setdefault(piece.lower(), []).append(number)
        return found

    @cached_property
    def after_value(self) -> list[int]:
        """The tokens that can end a value in JSON."""
        ends = (b'"', b",", b"}", b"]", b"\n")
        return [number for number, piece in enumerate(self.pieces) if piece.startswith(ends) or not piece]

    @cached_property
    def after_phrase(self) -> list[int]:
        marks = (b".", b'."', b"!")
        return self.after_value + [token for mark in marks for token in self.spelling.get(mark, [])]

    def encode(self, text: str) -> list[int]:
        return super().encode(text.encode(errors="replace").decode())  # JSON can carry half a surrogate pair.

    def unfinished(self, messages: Sequence[Message]) -> list[int]:
        """A conversation whose last message is still open."""
        tokens, last = self._marked(self.chat.start, ""), None
        for at, (role, text) in enumerate(map(_spoken, messages), 1):
            is_reply = role == "assistant" and at == len(messages)
            tokens += self._marked(self.chat.closes, last) if last else []
            tokens += self._marked(self.chat.opens + self.chat.reply * is_reply, last := role, text)
        return tokens

    def next_turn(self, role: str, start: str = "") -> Branch:
        """After a turn of the other side."""
        is_reply = role == "assistant"
        closing = self._marked(self.chat.closes, "user" if is_reply else "assistant")
        return *closing, *self._marked(self.chat.opens + self.chat.reply * is_reply, role, start)

    def _marked(self, markup: str, role: str, text: str = "") -> list[int]:
        *parts, last = _CONTROL.split(markup.format(role=self.chat.roles.get(role, role)))
        pieces = ([self.id_of(part)] if at % 2 else self.encode(part) for at, part in enumerate(parts))
        return [token for piece in pieces for token in piece] + self.encode(last + text)


def _spoken(message: Message) -> tuple[str, str]:
    """The model knows no tools, so their calls and results are told in words."""
    if message.role == "tool":
        return "user", f"It returned: {message.text}\nTell me this in a plain sentence."
    calls = (
        f"I will use {call.name} with {json.dumps(dict(call.arguments), ensure_ascii=False)}."
        for call in message.tool_calls
    )
    return message.role, " ".join(filter(None, [message.text, *calls]))
