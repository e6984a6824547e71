"""Replies in one line of text: chat, any JSON object, and what fits in a gap."""

import codecs
import itertools
from collections.abc import Generator
from contextlib import closing
from typing import Literal

import regex

from halfbeat.models.generation.chat_tokens import ChatTokens
from halfbeat.models.generation.passes import Passes, Preview
from halfbeat.models.generation.sampling import Sampler, before_stop
from halfbeat.models.interface import Draft, Message, Request, Text
from halfbeat.models.worker.canvas import MASK_MARK

SYSTEM = "You are a helpful AI assistant."
USUAL_MOST_TOKENS = 512  # A model this small can repeat itself for ever.
SENTENCE_PASSES = 4  # With fewer left before the deadline, no new sentence is begun.
_SENTENCE_END = regex.compile(r"\p{Ll}{3}[.!?]$")
_JSON_OBJECT = regex.compile(
    rb"""(?&object) (?(DEFINE)
        (?<gap>[ \n]{0,24}+)
        (?<string>"(?:[^"\\\x00-\x1f]++|\\["\\/bfnrt]|\\u[0-9a-fA-F]{4})*+")
        (?<number>-?(?:0|[1-9][0-9]{0,17})(?:\.[0-9]{1,17})?(?:[eE][-+]?[0-9]{1,2})?)
        (?<value>(?&gap)(?:(?&string)|(?&number)|(?&object)|(?&array)|true|false|null)(?&gap))
        (?<pair>(?&gap)(?&string)(?&gap):(?&value))
        (?<object>\{(?:(?&pair)(?:,(?&pair))*+|(?&gap))\})
        (?<array>\[(?:(?&value)(?:,(?&value))*+|(?&gap))\]))""",
    regex.X,
)


def reply(
    tokens: ChatTokens, passes: Passes, request: Request
) -> Generator[Draft | Text, None, Literal["stop", "length", "late"]]:
    prompt, closer = _prompt(tokens, request), tokens.chat.stop
    stops = [*filter(None, [*request.stop, closer, closer and f"\n{closer}"])]
    stops += _gap_ends(request.suffix or "")
    sampler = Sampler(request.temperature, request.top_p, request.seed)
    decoder = codecs.getincrementaldecoder("utf-8")("replace")
    spelled, text, sure, stopped, count = b"", "", "", False, 0
    reason: Literal["stop", "length", "late"] = "length"

    def is_legal(token: int) -> bool:
        piece = tokens.pieces[token]
        return not request.json_object or bool(
            piece and _JSON_OBJECT.fullmatch(spelled + piece, partial=True)
        )

    passes.read(prompt)
    allowed = USUAL_MOST_TOKENS if request.max_tokens is None else request.max_tokens
    most = min(allowed, passes.window - len(prompt))
    with closing(passes.line(sampler, is_legal)) as line:
        while count < most:
            if isinstance(token := next(line), Preview):
                # Half an object is of no use, so JSON goes on until the deadline refuses it.
                if sure.strip() and not request.json_object and passes.left < 1:
                    reason = "late"
                    break
                if request.drafts:
                    yield Draft(before_stop(text + _shown(tokens, token), stops)[0])
                continue
            count, piece = count + 1, tokens.pieces[token]
            opens_a_sentence = piece[:1].isspace() and _SENTENCE_END.search(text[-4:])
            if opens_a_sentence and not request.json_object and passes.left < SENTENCE_PASSES:
                reason = "late"
                break
            spelled += piece
            text += decoder.decode(piece)
            sent, (sure, stopped) = len(sure), before_stop(text, stops)
            if sure[sent:] and not request.drafts:
                yield Text(sure[sent:])
            if stopped or not piece or (request.json_object and _JSON_OBJECT.fullmatch(spelled)):
                reason = "stop"
                break
    whole, sent = sure if stopped else text, 0 if request.drafts else len(sure)
    if rest := whole[sent:]:
        yield Text(rest)
    return reason


def _shown(tokens: ChatTokens, preview: Preview) -> str:
    pieces = (MASK_MARK.encode() if token is None else tokens.pieces[token] for token in preview.tokens)
    return b"".join(itertools.takewhile(bool, pieces)).decode(errors="ignore")


def _prompt(tokens: ChatTokens, request: Request) -> list[int]:
    messages, start = list(request.messages), ""
    if request.suffix is not None:
        start = messages.pop().text if messages else ""
        ending = f" It must lead up to this ending:\n{request.suffix}" if request.suffix.strip() else ""
        messages.append(Message("user", f"Complete the text.{ending}"))
    if not any(message.role == "system" for message in messages):
        messages.insert(0, Message("system", SYSTEM))
    if request.json_object:
        messages.append(Message("system", "Answer with one JSON object."))
    return tokens.unfinished([*messages, Message("assistant", start)])


def _gap_ends(suffix: str) -> list[str]:
    """The model was not trained on gaps. One is closed when the model starts to write what follows it."""
    if later_line := regex.match(r"\s*\n\s*\S.{0,15}", suffix):
        return [later_line[0], "\n" + later_line[0].rpartition("\n")[2]]
    if same_line := regex.match(r"\s*(?:\w+|\S)", suffix):
        return [same_line[0], "\n"]
    return []
