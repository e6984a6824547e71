"""The caller's side of one call, which every client's program plays.

The caller asks for the weather, speaks over the forecast with a second question, and hears that answered.
A program takes the server's address and a folder of recordings. It adds the answer's audio to the folder,
and prints what its client reported.
"""

import asyncio
import json
import sys
import time
from pathlib import Path

from loopback import errors

RATE = 24_000
PIECE_SECONDS = 0.02
PIECE_BYTES = 2 * round(RATE * PIECE_SECONDS)
LONGEST_SECONDS = 90
CUT_IN_AFTER_BYTES, ANSWER_BYTES = 2 * RATE, 2 * RATE * 2

address, folder = sys.argv[1], Path(sys.argv[2])
FORECAST = (folder / "forecast.txt").read_text()
cities, heard, replies = [], [], []
over = asyncio.Event()
_unsaid = bytearray((folder / "question.pcm").read_bytes())
_forecast, _answer = bytearray(), bytearray()


async def microphone():
    due = started = time.monotonic()
    while True:
        if due > started + LONGEST_SECONDS and not over.is_set():
            failed("The call did not come to its end.")
        await asyncio.sleep((due := due + PIECE_SECONDS) - time.monotonic())
        piece = bytes(_unsaid[:PIECE_BYTES])
        del _unsaid[:PIECE_BYTES]
        yield piece.ljust(PIECE_BYTES, b"\0")


def played(pcm):
    """Take what the client has sent to its speaker."""
    if any(reply.startswith(FORECAST[:5]) for reply in replies):
        _answer.extend(pcm)
        if len(_answer) >= ANSWER_BYTES:
            over.set()
    elif cities:
        if len(_forecast) < CUT_IN_AFTER_BYTES <= len(_forecast) + len(pcm):
            _unsaid.extend((folder / "interruption.pcm").read_bytes())
        _forecast.extend(pcm)


def weather_in(city):
    cities.append(city)
    return FORECAST


def failed(error):
    errors.append(str(error))
    over.set()


def run(call):
    asyncio.run(call())
    (folder / "answer.pcm").write_bytes(_answer)
    print(json.dumps({"cities": cities, "heard": heard, "replies": replies, "errors": errors}))
