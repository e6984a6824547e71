"""Recognition with Whisper: a window cut to the clip, and an earlier transcript checked in one pass."""

import itertools
import json
import re
import threading
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from halfbeat.errors import SettingError
from halfbeat.runtime import hub
from halfbeat.runtime.cuda import uses_gpu
from halfbeat.runtime.fixed_shapes import Axes
from halfbeat.runtime.graphs import Floats, attention_bias, cached_network, ints
from halfbeat.runtime.scheduler import Job
from halfbeat.runtime.tokens import Tokens
from halfbeat.settings import MULTILINGUAL_WHISPER, WHISPER, Compute
from halfbeat.speech.audio import Samples
from halfbeat.speech.hearing.confidence import confidence_in, is_noise
from halfbeat.speech.hearing.ending import EndingChances, ending_chances
from halfbeat.speech.hearing.vad import RATE
from halfbeat.speech.hearing.whisper_graphs import (
    FULL_WINDOW_SECONDS,
    HEAD_SIZE,
    power_spectrogram,
    whisper_decoder,
    whisper_encoder,
)

TRAILING_SECONDS = 0.3  # Of real silence, before the encoder's stand-in for the rest of the window.
MOST_TOKENS_A_SECOND, USUAL_TOKENS_A_SECOND = 8, 3
UNHURRIED_SECONDS = 3  # Of a turn, that may well hold no words.
LEAST_HINTED_SHARE = 0.7  # Of the tokens that are heard without hints.
GLOSSARY_TOKENS = 30
CHOICE_TOKENS = 140
MOST_GLOSSARY_CANDIDATES = 400
COMMON_TOKENS = 12_000  # A byte-pair vocabulary starts with its commonest tokens, which need no help.


@dataclass(frozen=True)
class Transcript:
    text: str = ""
    tokens: tuple[int, ...] = ()
    ending: EndingChances | None = None
    confidence: float = 1.0  # From 0 to 1.


@dataclass(frozen=True)
class Listening:
    """What to listen for in a turn."""

    choices: tuple[str, ...] = ()  # Phrases that the caller may well say, most important first.
    translate_from: str | None = None  # A language's code, or "auto". The transcript is then a translation.
    lead_in: str = ""  # Words after which a value of the kind that was asked for is likely.


NO_HINTS = Listening()
# The encoder's padding is more silence, so it stays in what is heard.
_ENCODER_AXES = Axes({"power": "_ frames"}, [""], lengths={"frames": (400, 800, 1600, 3000)})
_DECODER_AXES = Axes(
    {
        **dict.fromkeys(("tokens", "positions"), "batch tokens"),
        "causal": "batch _ tokens past+tokens",
        "heard": "batch",
        "past": "batch past",
    },
    ["_ tokens"] * 3 + ["_ past+tokens"],
    biases=["causal"],
)


class _Decoded(NamedTuple):
    tokens: list[int]
    ended: bool  # Rather than run into a loop.
    logits: list[Floats]  # Those that chose each token, and the end.
    no_speech: float  # Whisper's own chance that there is none.


class Whisper:
    def __init__(self, model: str = WHISPER, compute: Compute | None = None) -> None:
        self._compute = compute
        encoder_axes, decoder_axes = (_ENCODER_AXES, _DECODER_AXES) if uses_gpu(compute) else (None, None)
        names = ("config.json", "model.safetensors", "generation_config.json", "tokenizer.json")
        config_file, weights_file, generation_file, tokenizer_file = (hub.model_file(model, n) for n in names)
        config, generation = (
            json.loads(config_file.read_text("utf-8")),
            json.loads(generation_file.read_text("utf-8")),
        )
        self._tokens = Tokens(tokenizer_file)
        language = ["<|en|>", "<|transcribe|>"] if generation["is_multilingual"] else []
        opening = ["<|startoftranscript|>", *language, "<|notimestamps|>"]
        self._prompt = [self._tokens.id_of(token) for token in opening]
        self._languages = range(self._prompt[0] + 1, self._tokens.id_of("<|translate|>"))
        self._no_speech = generation["no_timestamps_token_id"] - 1  # Its name differs between models.
        self._interpreter, self._loading = self if language else None, threading.Lock()
        self._end = generation["eos_token_id"]
        self._question_mark = self._tokens.id_of("?")
        self._no_past = [np.zeros((1, 0, config["d_model"]), np.float32)] * 2 * config["decoder_layers"]
        layers, heads = config["decoder_layers"], config["d_model"] // HEAD_SIZE
        later_heads = [*itertools.product(range(layers // 2, layers), range(heads))]
        self._alignment_heads = generation.get("alignment_heads") or later_heads
        self._encoder = cached_network(whisper_encoder, config_file, weights_file, gpu=encoder_axes)
        self._decoder = cached_network(
            whisper_decoder, config_file, weights_file, generation_file, gpu=decoder_axes
        )

    def transcribe(
        self,
        samples: Samples,
        job: Job,
        draft: Sequence[int] = (),
        expected: Iterable[str] = (),
        matters: Callable[[], bool] = lambda: True,
        listening: Listening = NO_HINTS,
    ) -> Transcript:
        """Transcribe at most 30 s at 16 kHz. A `draft` saves passes, as far as the model agrees with it.

        Repeats may be a loop, so they are heard out only while the result `matters`.
        The first rare words of `expected` become the prompt, so that they are spelled right.
        Music and noise give no text.
        """
        if listening.translate_from and (interpreter := self.interpreter()) is not self:
            return interpreter.transcribe(samples, job, draft, expected, matters, listening)
        seconds = len(samples) / RATE
        heard, language = self._heard(samples, job), listening.translate_from
        prompt = self._translation_prompt(language, heard, job) if language else self._prompt
        hints = [] if language else self._earlier_text(expected, listening)
        most = 12 + int(seconds * MOST_TOKENS_A_SECOND)
        decoded = self._decode(heard, hints + prompt, draft, most, matters, job)
        if matters() and _counts_repeats(self._tokens.tokenizer.decode(decoded.tokens)):
            heard = self._encoder.run(job, {"power": power_spectrogram(samples, FULL_WINDOW_SECONDS)})
            decoded = self._decode(heard, hints + prompt, decoded.tokens, most, matters, job)
        is_sparse = len(decoded.tokens) < (seconds - UNHURRIED_SECONDS) * USUAL_TOKENS_A_SECOND
        if hints and (is_sparse or (not decoded.ended and matters())):
            # It may have taken the hints for a transcript, and written only what they lack, or recited them.
            plain = self._decode(heard, prompt, draft or decoded.tokens, most, matters, job)
            if not decoded.ended or len(decoded.tokens) < LEAST_HINTED_SHARE * len(plain.tokens):
                decoded = plain
        tokens, ended, logits, no_speech = decoded
        if is_noise(samples, no_speech, confidence := confidence_in(tokens, logits, self._tokens)):
            return Transcript()
        while not ended and (period := _repeated_tail(tokens, 2)):
            tokens = tokens[:-period]
        ending = ending_chances(tokens, logits, self._tokens) if ended else None
        return Transcript(self._tokens.tokenizer.decode(tokens).strip(), tuple(tokens), ending, confidence)

    def spelling(self, word: str) -> list[int]:
        return self._tokens.encode(f" {word}")

    def reread(self, samples: Samples, tokens: Sequence[int], job: Job) -> tuple[Floats, Floats]:
        """For each token of a transcript and its end: the audio's attention scores, and its log chance.

        The scores are by head, token and frame, from the heads that follow the time.
        """
        heard, first = self._heard(samples, job), len(self._prompt) - 1
        logits, _, queries, *_ = self._pass(heard, self._no_past, [*self._prompt, *tokens], first, job)
        by_head = queries[:, first:].reshape(len(queries), len(tokens) + 1, -1, HEAD_SIZE)
        scores = [
            np.einsum("td,fd->tf", by_head[layer, :, head], heard[3 * layer][0, head])
            for layer, head in self._alignment_heads
        ]
        logits = logits[0] - logits[0].max(axis=1, keepdims=True)
        chosen = logits[range(len(logits)), [*tokens, self._end]] - np.log(np.exp(logits).sum(axis=1))
        return np.stack(scores) / np.float32(HEAD_SIZE**0.5), chosen

    def check_language(self, code: str) -> None:
        token = self._tokens.tokenizer.token_to_id(f"<|{code}|>")
        if code != "auto" and token not in self._languages:
            raise SettingError(
                f"Cannot translate from {code}. Give one of Whisper's language codes, or auto."
            )

    def interpreter(self) -> "Whisper":
        """Ears that know only English leave translation to a multilingual model, which this loads."""
        with self._loading:
            self._interpreter = self._interpreter or Whisper(MULTILINGUAL_WHISPER, self._compute)
            return self._interpreter

    def _heard(self, samples: Samples, job: Job) -> list[Floats]:
        seconds = min(len(samples) / RATE + TRAILING_SECONDS, FULL_WINDOW_SECONDS)
        return self._encoder.run(job, {"power": power_spectrogram(samples, seconds)})

    def _translation_prompt(self, code: str, heard: list[Floats], job: Job) -> list[int]:
        self.check_language(code)
        start, *rest = map(self._tokens.id_of, ("<|startoftranscript|>", "<|translate|>", "<|notimestamps|>"))
        if code != "auto":
            return [start, self._tokens.id_of(f"<|{code}|>"), *rest]
        _, controls, *_ = self._pass(heard, self._no_past, [start], 0, job)
        return [start, max(self._languages, key=lambda token: controls[0, 0, token - start]), *rest]

    def _earlier_text(self, expected: Iterable[str], listening: Listening) -> list[int]:
        """Whisper takes it for what was said before, and is the readier to hear its words."""
        tokens = self._glossary(expected)
        room = len(tokens) + CHOICE_TOKENS
        for choice in listening.choices:
            spelling = self._tokens.encode(f", {choice}" if tokens else f" {choice}")
            if len(tokens) + len(spelling) > room:
                break
            tokens += spelling
        opening, stop = map(self._tokens.id_of, ("<|startofprev|>", "."))
        tokens += [stop] * bool(tokens)
        tokens += self._tokens.encode(f" {listening.lead_in}")[-GLOSSARY_TOKENS:] if listening.lead_in else []
        return [opening, *tokens] if tokens else []

    def _likely_end(self, tokens: Sequence[int]) -> list[int]:
        """Guessing that the question ends here costs next to nothing, and saves a pass when it does."""
        return [] if tokens[-1] == self._question_mark else [self._question_mark]

    def _glossary(self, words: Iterable[str]) -> list[int]:
        tokens: list[int] = []
        for word in itertools.islice(dict.fromkeys(words), MOST_GLOSSARY_CANDIDATES):
            spelling = self._tokens.encode(f" {word}")
            if len(spelling) > 1 or spelling[0] > COMMON_TOKENS:
                if len(tokens) + len(spelling) > GLOSSARY_TOKENS:
                    break
                tokens += spelling
        return tokens

    def _pass(
        self, heard: list[Floats], past: list[Floats], fed: list[int], first_scored: int, job: Job
    ) -> list[Floats]:
        everywhere = np.arange(past[0].shape[1] + len(fed))
        positions = everywhere[-len(fed) :]
        inputs = {
            "tokens": ints(*fed)[None],
            "positions": positions[None],
            "causal": attention_bias(positions[:, None] >= everywhere),
            "first_scored": ints(first_scored),
            **{f"heard{i}": part for i, part in enumerate(heard)},
            **{f"past{i}": part for i, part in enumerate(past)},
        }
        return self._decoder.run(job, inputs)

    def _decode(
        self,
        heard: list[Floats],
        prompt: list[int],
        draft: Sequence[int],
        most: int,
        may_repeat: Callable[[], bool],
        job: Job,
    ) -> _Decoded:
        """Greedily."""
        past, pending, start, no_speech = self._no_past, prompt, self._prompt[0], 0.0
        tokens: list[int] = []
        rows: list[Floats] = []
        guess = list(draft[:most])
        while len(tokens) < most:
            logits, controls, _, *past = self._pass(heard, past, pending + guess, len(pending) - 1, job)
            if not tokens:
                weights = np.exp((opening := controls[0, prompt.index(start)]) - opening.max())
                no_speech = float(weights[self._no_speech - start] / weights.sum())
            chosen = logits[0].argmax(axis=1).tolist()
            agreed = next((i for i, token in enumerate(guess) if token != chosen[i]), len(guess))
            tokens += chosen[: agreed + 1]
            rows.extend(logits[0, : agreed + 1])
            if tokens[-1] == self._end:
                return _Decoded(tokens[:-1], True, rows, no_speech)
            if _repeated_tail(tokens, 3) and not may_repeat():
                break
            past = [part[:, : len(prompt) + len(tokens) - 1] for part in past]
            pending, guess = tokens[-1:], _resumed(draft, tokens) or self._likely_end(tokens)
        return _Decoded(tokens, False, rows, no_speech)


def _resumed(draft: Sequence[int], tokens: Sequence[int]) -> list[int]:
    """The rest of the draft, if the newest token shows where the two agree again."""
    nearby = range(max(len(tokens) - 4, 0), min(len(tokens) + 3, len(draft)))
    return next((list(draft[i + 1 :]) for i in nearby if draft[i] == tokens[-1]), [])


def _counts_repeats(text: str) -> bool:
    """Whether digits come three times running, as in a card's number. Only a full window counts them well."""
    return bool(re.search(r"(\d{2,8})\1\1", re.sub(r"\W", "", text)))


def _repeated_tail(tokens: list[int], times: int) -> int:
    """The length of a phrase of four or more tokens that the text ends by saying `times` times, or 0."""
    for period in range(4, len(tokens) // times + 1):
        if tokens[-period * times :] == tokens[-period:] * times:
            return period
    return 0
