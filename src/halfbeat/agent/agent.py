"""The agent: the models and documents that its conversations share."""

import copy
import logging
import weakref
from collections.abc import Callable, Iterable, Mapping
from functools import cache, cached_property, partial
from pathlib import Path
from typing import TYPE_CHECKING, Any

from halfbeat.agent.recorder import CallRecorder, RecordedConversation
from halfbeat.answers.answerer import Answer, DocumentAnswers
from halfbeat.answers.fixed_replies import ReplyMatcher
from halfbeat.answers.mended import MendedMatcher
from halfbeat.answers.mended_file import MendedFile
from halfbeat.call.conversation import Conversation
from halfbeat.call.events import Event, HandedOff
from halfbeat.call.listener import LONGEST_TURN_MS
from halfbeat.call_log.grouping import QuestionMatcher
from halfbeat.dialogue.messages import message_requests
from halfbeat.dialogue.options import CallOrigin, SessionOptions
from halfbeat.dialogue.policy import Policy
from halfbeat.dialogue.state import LONGEST_QUESTION, DialogueState, ReplyContext
from halfbeat.dialogue.writer import TextWriter
from halfbeat.documents.embedder import Embedder
from halfbeat.documents.files import HANDBOOK, folder_to_read
from halfbeat.documents.index import Index
from halfbeat.documents.live import LiveIndex
from halfbeat.documents.ranker import Ranker
from halfbeat.errors import InputError, ModelError, SettingError
from halfbeat.models.interface import Message, Request
from halfbeat.models.worker.backend import Worker
from halfbeat.runtime.scheduler import Job
from halfbeat.runtime.timeline import Timeline
from halfbeat.settings import Settings
from halfbeat.skeleton.skeleton import Skeleton
from halfbeat.skeleton.slots import Slot
from halfbeat.speech.audio import Audio, read_audio
from halfbeat.speech.hearing.recordings import heard_segments, text_of, transcribe_segments
from halfbeat.speech.hearing.vad import RATE
from halfbeat.speech.hearing.whisper import Whisper
from halfbeat.speech.reading import ReadingOptions
from halfbeat.speech.synthesis.caller import CallerEncoder
from halfbeat.speech.synthesis.high_band import BandExtender
from halfbeat.speech.synthesis.stream import Speech
from halfbeat.speech.synthesis.voice import SHIPPED_VOICES, Voice
from halfbeat.tools.backend import ToolCatalog
from halfbeat.tools.configured import agent_tools
from halfbeat.tools.tool import AgentTool
from halfbeat.values.hours import states_hours

if TYPE_CHECKING:
    from halfbeat.call_log.log import CallLog

log = logging.getLogger(__name__)
HANDOFF = "Let me get a person to help you."


class Agent:
    """Answers from `docs`, a file or folder. None is none. By default: the settings', or else the handbook.

    It reads the settings' websites too, and follows changes to both. Unless `wait_for_docs` is false,
    they are indexed by the time that it is made.

    `tools` are Python functions that it may call. `on_handoff` gets the transcript when the caller asks
    for a person or two turns fail.

    Each model is loaded when it is first needed. `warm` loads them all.
    """

    def __init__(
        self,
        docs: str | Path | None = HANDBOOK,
        settings: Settings | Mapping[str, Any] | None = None,
        tools: Iterable[Callable[..., Any]] = (),
        on_handoff: Callable[[HandedOff], object] | None = None,
        *,
        wait_for_docs: bool = True,
    ) -> None:
        self.settings = settings if isinstance(settings, Settings) else Settings().updated(settings or {})
        if on_handoff and not self.settings.call.handoff:
            self.settings = self.settings.updated({"call": {"handoff": HANDOFF}})
        for hours in (hours for transfer in self.settings.transfers for hours in transfer.hours):
            if not states_hours(hours):
                raise SettingError(
                    f"Setting transfers.hours cannot be {hours!r:.60}: write it like Mon-Fri 9:00-17:00."
                )
        self.tools = agent_tools(tools, self.settings)
        self._on_handoff = on_handoff
        self._voices: dict[str, Voice | ModelError] = {}
        self.catalog = ToolCatalog(self.settings)
        self.live_index: LiveIndex | None = None
        documents = replies = None
        websites = self.settings.websites
        docs = (self.settings.docs or docs) if docs is HANDBOOK else docs
        path = folder_to_read(docs, bool(websites))  # A wrong path is refused before any download.
        self.mended = MendedFile(self.settings.mending.answers)
        models = cache(partial(_answering_models, self.catalog))
        if path or websites:
            embedder, ranker, worker = models()
            self.live_index = live = LiveIndex(path, websites, embedder)
            documents = DocumentAnswers(live.current, ranker, worker)
            weakref.finalize(self, live.stop)
            live.start(partial(setattr, documents, "index"))
            if wait_for_docs:
                live.wait()
        if self.settings.replies:
            replies = ReplyMatcher(self.settings.replies, *models())
        self.mended_matcher = MendedMatcher(self.mended, models, documents)
        mended = self.mended_matcher if self.mended.path else None
        messages = message_requests(*models()) if self.settings.takes_messages else None
        self._policy = Policy(documents, self.catalog, self.tools, replies, mended, messages)

    @property
    def index(self) -> Index | None:
        """The version of the documents that is in use now."""
        return self.live_index.current if self.live_index else None

    @cached_property
    def call_log(self) -> "CallLog | None":
        """None unless the settings give it a database."""
        if not self.settings.call_log.url:
            return None
        from halfbeat.call_log.log import CallLog

        matcher = QuestionMatcher(self.catalog, self.index.embedder if self.index else None)
        call_log = CallLog(self.settings, matcher).start()
        weakref.finalize(self, call_log.close, 0).atexit = False  # At exit it closes itself, with patience.
        return call_log

    @cached_property
    def ears(self) -> Whisper:
        return Whisper(self.settings.models.ears, self.settings.compute)

    @property
    def voice(self) -> Voice:
        return self.voice_named(self.settings.models.voice)

    def voice_named(self, name: str) -> Voice:
        if (name := SHIPPED_VOICES.get(name, name)) not in self._voices:
            self._voices[name] = Voice(name, self.settings.compute)
        if isinstance(voice := self._voices[name], ModelError):
            raise ModelError(f"The voice {name} could not be loaded when halfbeat started. {voice}")
        return voice

    def ask(self, question: str) -> Answer:
        """Answer one question, with no history. A tool that needs a yes is read back, and not run."""
        if not (question := question.strip()):
            raise InputError("The question is empty. Give its text.")
        if len(question) > LONGEST_QUESTION:
            raise InputError(f"The question is over {LONGEST_QUESTION:,} characters long. Shorten it.")
        self._policy.think(
            ReplyContext(DialogueState(question=question), SessionOptions(self.settings)),
            notepad := TextWriter(),
        )
        return notepad.answer

    def transcribe(self, audio: str | Path | Audio) -> str:
        recording, name = (
            (audio, "the audio") if isinstance(audio, Audio) else (read_audio(Path(audio)), str(audio))
        )
        text = text_of(heard_segments(self.ears, recording, name))
        if recording.seconds <= LONGEST_TURN_MS / 1000 and (
            expected := self._policy.expected_words(text, Job())
        ):
            # A question is heard again, knowing the words of the passages that it is about.
            text = text_of(transcribe_segments(self.ears, recording, Job(), expected)) or text
        return text

    def speak(self, text: str) -> Speech:
        target = self.settings.latency_optimization.target_ttfa_ms
        return Speech.of(
            self.voice, text, self.settings.generation_params, target, ReadingOptions.of(self.settings)
        )

    def converse(
        self,
        on_event: Callable[[Event], None],
        settings: Settings | None = None,
        origin: CallOrigin | None = None,
    ) -> Conversation:
        """Start a live call. Close it when it is over."""
        self.catalog.worker.understanding()  # Loaded here, or the first reply's thread would do it.
        settings = settings or self.settings
        arguments = self._policy, self.ears, self.voice_named, settings, on_event, self._on_handoff, origin
        if settings.call_log.record and self.call_log:
            recorder = CallRecorder(self.call_log, self.settings, origin or CallOrigin())
            return RecordedConversation(recorder, *arguments)
        return Conversation(*arguments)

    def rehearsal(self, tools: Iterable[AgentTool]) -> "Agent":
        """The same agent with other tools. Its calls are not logged, and its hand-offs call nothing back."""
        _ = self.ears  # Loaded first, so that it is shared.
        other, policy = copy.copy(self), copy.copy(self._policy)
        other.settings = self.settings.updated({"call_log": {"record": False}})
        other._policy, other._on_handoff = policy, self._on_handoff and (lambda _: None)
        other.tools = policy.tools = list(tools)
        return other

    def warm(self) -> None:
        """Load every model and run each once, since a first pass is slow."""
        _ = self.call_log
        for name in self.catalog.listings:
            self.catalog.backend(name)
        self._policy.planner.chat()
        _ = self.voice.costs, CallerEncoder(), BandExtender()
        for name in set(SHIPPED_VOICES.values()):  # Loading a voice stops every other thread for a moment.
            try:
                _ = self.voice_named(name).costs
            except ModelError as error:
                log.warning("Going on without the voice %s. %s", name, error)
                self._voices.setdefault(name, error)
        if self.settings.call.interpret_from:
            self.ears.interpreter()
        heard = self.transcribe(self.speak("What time does it open?").audio().at(RATE))
        if documents := self._policy.documents:
            documents.answer(documents.search(heard, (), Job()), self.settings, Timeline(), Job())
        worker = self.catalog.worker
        worker.understand(heard, Job())
        list(worker.stream(Request((Message("user", heard),), Skeleton((Slot("subject"),)))))


def _answering_models(catalog: ToolCatalog) -> tuple[Embedder, Ranker, Worker]:
    names = catalog.settings.models
    return Embedder(names.embedder), Ranker(names.ranker, names.ranker_adapter), catalog.worker
