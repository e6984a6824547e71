"""How much this machine can carry, from the time that a turn's parts take on it."""

import logging
import math
import time
from typing import NamedTuple

from halfbeat.agent.agent import Agent
from halfbeat.call.listener import PAUSE_HINT_MS
from halfbeat.dialogue.turn_taking import LEAST_WAIT_MS
from halfbeat.models.worker.answer_skeleton import Excerpt
from halfbeat.runtime.scheduler import Job
from halfbeat.server.admission import Kind
from halfbeat.speech.hearing.vad import RATE
from halfbeat.speech.synthesis.stream import Speech
from halfbeat.speech.synthesis.voice import PRESSED_STEPS

log = logging.getLogger(__name__)
# A brisk caller, as in `halfbeat bench load`, takes a turn this often and hears so much of each reply.
TURN_EVERY_SECONDS, REPLY_SECONDS = 7, 3
# How busy the cores may be. Turns come in bursts and must not queue, where speech is made ahead.
CALLS_SHARE, SPEECH_SHARE = 0.3, 0.6
LEAST_CALLS, LEAST_STREAMS = 4, 4  # So that a busy moment at the start does not shut callers out for good.
MOST_LATE_SHARE, LONGEST_QUEUE = 0.05, 10  # Of turns, and in turns.
UNDRAFTED_TOKENS = 3  # What a caller says after the last draft of the transcript.
_QUESTION = "At what time does the front desk of the building open on a weekday morning?"
_EXCERPT = Excerpt(
    ["Members can come in with a key card, and the front desk opens at eight on weekdays."] * 4
)


class _Times(NamedTuple):
    real_time_factor: float
    turn_seconds: float  # All the work of hearing and answering.
    wait_seconds: float  # From the caller's last word until the reply is ready to sound.


def capacity_of(agent: Agent) -> dict[Kind, int]:
    """The settings' limits, and measured ones where they give none."""
    settings, times = agent.settings.server, _Times(*map(min, _timed(agent), _timed(agent)))
    whole = CALLS_SHARE * TURN_EVERY_SECONDS / (times.turn_seconds + REPLY_SECONDS * times.real_time_factor)
    budget_ms = agent.settings.latency_optimization.budget_ms
    working, slack = times.wait_seconds - PAUSE_HINT_MS / 1000, budget_ms / 1000 - times.wait_seconds
    calls = calls_in_time(int(whole), working, slack)
    streams = SPEECH_SHARE / times.real_time_factor
    most: dict[Kind, int] = {
        "calls": settings.max_calls or max(calls, LEAST_CALLS),
        "speech_streams": settings.max_speech_streams or max(int(streams), LEAST_STREAMS),
        "local_requests": settings.max_local_requests,
        "requests": settings.max_requests,
    }
    silence_ms = agent.settings.turn_detection.silence_duration_ms or LEAST_WAIT_MS
    turn_ms = max(times.wait_seconds * 1000, silence_ms)
    log.info(
        "A turn takes about %d ms here, with its answer ready after %d ms. "
        "There is room for %d calls or %d speech streams.",
        *(turn_ms, times.wait_seconds * 1000, most["calls"], most["speech_streams"]),
    )
    if turn_ms > budget_ms:
        remedy = "Give it faster or less busy cores, or lower generation_params.denoising_steps."
        if turn_ms == silence_ms:
            remedy = "Lower turn_detection.silence_duration_ms."
        log.warning("Warning: that is over the budget of %d ms. %s", budget_ms, remedy)
    return most


def calls_in_time(most: int, working: float, slack: float) -> int:
    """How many calls leave few turns waiting over `slack` seconds for others, which each take `working`."""
    slack = min(max(slack, 0), LONGEST_QUEUE * working)

    def late_share(calls: int) -> float:
        """By Erlang's formula for work of one length that arrives at random."""
        rate = (calls - 1) / TURN_EVERY_SECONDS
        arrivals = (rate * (slack - ahead * working) for ahead in range(int(slack / working) + 1))
        terms = (
            math.exp(each) * (-each) ** ahead / math.factorial(ahead) for ahead, each in enumerate(arrivals)
        )
        return 1 - (1 - rate * working) * sum(terms)

    return next((calls - 1 for calls in range(2, most + 1) if late_share(calls) > MOST_LATE_SHARE), most)


def _timed(agent: Agent) -> _Times:
    generation, drafting = agent.settings.generation_params, Job()
    pressed = generation.updated({"denoising_steps": min(generation.denoising_steps, PRESSED_STEPS)})
    audio = (speech := Speech.of(agent.voice, _QUESTION, pressed)).audio()
    draft = agent.ears.transcribe(samples := audio.at(RATE).samples, drafting).tokens[:-UNDRAFTED_TOKENS]
    paused = time.perf_counter()
    agent.ears.transcribe(samples, Job(), draft)
    agent.catalog.worker.understand(_QUESTION, Job())
    agent.catalog.worker.read(_QUESTION, [_EXCERPT], Job())
    next(agent.speak("At eight."))
    working = time.perf_counter() - paused
    return _Times(
        speech.job.seconds / audio.seconds, drafting.seconds + working, PAUSE_HINT_MS / 1000 + working
    )
