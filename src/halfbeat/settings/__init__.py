"""Settings, as a config file or a Realtime session gives them. Unknown ones are refused."""

import json
import re
import tomllib
from datetime import datetime
from functools import cache
from pathlib import Path
from typing import Literal
from zoneinfo import ZoneInfo, available_timezones

from pydantic import Field, ValidationInfo, field_validator

from halfbeat.errors import SettingError
from halfbeat.settings.call_log import CallLogSettings
from halfbeat.settings.mending import PROJECT_FILES, Mending
from halfbeat.settings.models import CROSS_ENCODER as CROSS_ENCODER
from halfbeat.settings.models import MINILM as MINILM
from halfbeat.settings.models import MODERNBERT as MODERNBERT
from halfbeat.settings.models import MULTILINGUAL_WHISPER as MULTILINGUAL_WHISPER
from halfbeat.settings.models import SMOLLM as SMOLLM
from halfbeat.settings.models import WHISPER as WHISPER
from halfbeat.settings.models import Compute as Compute
from halfbeat.settings.models import Endpoint as Endpoint
from halfbeat.settings.models import Models as Models
from halfbeat.settings.models import OpenCheckpoint as OpenCheckpoint
from halfbeat.settings.models import Price as Price
from halfbeat.settings.models import Routing as Routing
from halfbeat.settings.section import Phrase, Section
from halfbeat.settings.server import Server as Server
from halfbeat.settings.server import WebRtc as WebRtc
from halfbeat.settings.sip import Sip
from halfbeat.settings.tools import MESSAGE_TOOL, MESSAGE_WORDING, Address, McpServer, ToolWording, Webhook
from halfbeat.settings.transfers import Transfer
from halfbeat.settings.twilio import Twilio
from halfbeat.settings.widget import Widget

DEFAULT_FILE = Path("halfbeat.toml")
PROTOCOL_RATE = 24_000
BUILT_IN_MODELS = ("worker", "planner", "auto")


class Generation(Section):
    denoising_steps: int = Field(6, ge=1, le=32)
    guidance_scale: float = Field(1.8, ge=0, le=5)
    sample_rate: int | None = Field(None, ge=8_000, le=48_000)
    streaming_chunk_size_ms: int = Field(40, ge=10, le=1_000)
    speed: float = Field(1.0, ge=0.25, le=4)
    seed: int | None = Field(None, ge=0)
    follow_caller: bool = True


class Latency(Section):
    enable_speculative_denoising: bool = True
    target_ttfa_ms: float | None = Field(None, gt=0)
    budget_ms: float = Field(500, gt=0)
    deadline_ms: float = Field(4_000, gt=0)  # For a remote planner's first word.


class Turns(Section):
    threshold: float = Field(0.5, ge=0, le=1)
    prefix_padding_ms: int = Field(200, ge=0, le=2_000)
    silence_duration_ms: int | None = Field(None, ge=0, le=10_000)  # None: judged from the transcript.
    eagerness: Literal["low", "medium", "high", "auto"] = "auto"
    idle_timeout_ms: int | None = Field(None, ge=100, le=3_600_000)
    create_response: bool = True
    interrupt_response: bool = True


class Calls(Section):
    greeting: str = Field("", max_length=1_000)
    silence_prompt: str = Field("Are you still there?", max_length=1_000)
    silence_prompts: int | None = Field(None, ge=0)  # How many go unanswered before it hangs up. None: never.
    farewell: str = Field("Goodbye.", max_length=1_000)
    hang_up_on_goodbye: bool | None = None  # None: only on a phone or the widget.
    handoff: str = Field("", max_length=1_000)  # What is said. Empty: there is nobody to hand off to.
    announcement: str = Field("One moment, please.", max_length=1_000)
    announce_after_ms: int = Field(2_000, ge=100)
    confirm_tools: tuple[str, ...] = ()  # The client's tools that are read back first.
    interpret_from: str | None = None  # A language's code, or "auto".
    longest_minutes: float = Field(60, gt=0)

    @field_validator("interpret_from")
    @classmethod
    def _is_a_language(cls, given: str | None) -> str | None:
        if given is not None and not re.fullmatch(r"auto|[a-z]{2,3}", given := given.lower()):
            raise ValueError("give a language's code, like de, or auto")
        return given


class Phrases(Section):
    """What an agent with documents says when they have no answer, and to each turn that asks nothing."""

    dont_know: Phrase = "I don't know. I couldn't find that in the documents."
    greeting: Phrase = "Hello! How can I help?"
    how_are_you: Phrase = "I'm well, thank you. How can I help?"
    thanks: Phrase = "You're welcome. Is there anything else?"
    goodbye: Phrase = "Thank you for calling. Goodbye."
    apology: Phrase = "That's no problem. How can I help?"
    bad_news: Phrase = "I'm sorry to hear that. Is there anything I can look up for you?"
    complaint: Phrase = "I'm sorry about that. Could you ask me again in other words?"
    who_are_you: Phrase = "I'm Halfbeat, an automated assistant. How can I help?"
    what_can_you_do: Phrase = "I can answer your questions about us. What would you like to know?"
    are_you_there: Phrase = "Yes, I can hear you. How can I help?"
    acknowledges: Phrase = "Is there anything else I can help with?"
    chat: Phrase = "I can only answer questions about us. What would you like to know?"
    go_ahead: Phrase = "What can I help with?"
    not_understood: Phrase = "Sorry, I didn't catch that."
    cannot: Phrase = "Sorry, I can't do that."
    offer_person: Phrase = "Would you like to speak to a person?"
    nobody: Phrase = "Sorry, there is nobody that I can put you through to."
    no_answer: Phrase = "Sorry, nobody is answering."
    offer_message: Phrase = "Would you like to leave a message?"
    welcome: Phrase = "Hello! I'm an automated assistant. How can I help?"


class FixedReply(Section):
    """The operator's words for every turn that means what one of `when` does."""

    when: tuple[Phrase, ...] = Field(min_length=1, max_length=50)
    say: Phrase
    then: Literal["transfer", "hang_up"] | None = None

    @field_validator("when", mode="before")
    @classmethod
    def _may_be_one(cls, given: object) -> object:
        return (given,) if isinstance(given, str) else given


class Website(Section):
    """Documents to fetch. No session can change this, since it names an address."""

    url: Address  # A page, whose links are followed within its folder, or a sitemap.
    exclude: tuple[str, ...] = ()  # How the paths that are left out begin.
    max_pages: int = Field(500, ge=1, le=50_000)
    max_page_megabytes: float = Field(5, gt=0, le=50)
    refresh_minutes: float = Field(60, gt=0)

    @field_validator("exclude")
    @classmethod
    def _are_paths(cls, given: tuple[str, ...]) -> tuple[str, ...]:
        if not all(path.startswith("/") for path in given):
            raise ValueError("give the beginnings of paths, like /blog/")
        return given


class Settings(Section):
    version: Literal[1] = 1
    docs: Path | None = None  # None: the bundled handbook, or only the websites.
    model: str = "halfbeat"
    instructions: str = Field("", max_length=64_000)
    general_answers: bool = False
    small_talk: bool = False  # The planner's, in place of set phrases.
    cite_sources: bool = False
    time_zone: str | None = None  # None: the machine's.
    phrases: Phrases = Phrases()
    pronounce: dict[Phrase, Phrase] = Field(default_factory=dict, max_length=2_000)  # Written, and said.
    replies: tuple[FixedReply, ...] = Field((), max_length=500)
    transfers: tuple[Transfer, ...] = Field((), max_length=20)
    mending: Mending = Mending()
    websites: tuple[Website, ...] = Field((), max_length=20)
    mcp: tuple[McpServer, ...] = ()
    webhooks: tuple[Webhook, ...] = ()
    wording: dict[str, ToolWording] = Field(default_factory=dict)  # By tool.
    generation_params: Generation = Generation()
    latency_optimization: Latency = Latency()
    turn_detection: Turns = Turns()
    call: Calls = Calls()
    call_log: CallLogSettings = CallLogSettings()
    models: Models = Models()
    compute: Compute = Compute()
    endpoints: dict[str, Endpoint] = Field(default_factory=dict)
    checkpoints: dict[str, OpenCheckpoint] = Field(default_factory=dict)
    routing: Routing = Routing()
    twilio: Twilio | None = None
    webrtc: WebRtc = WebRtc()
    sip: Sip = Sip()
    server: Server = Server()
    widget: Widget = Widget()

    @field_validator("docs", mode="before")
    @classmethod
    def _is_named(cls, given: object) -> object:
        if given == "":  # As a path, that would be the whole project, with its tests and its log.
            raise ValueError("name a file or a folder, or leave the setting out")
        return given

    @field_validator("time_zone")
    @classmethod
    def _is_a_zone(cls, given: str | None) -> str | None:
        zones = _time_zones() if given else {}
        if given is not None and given.lower() not in zones:
            raise ValueError("give a name from the IANA list, like America/Chicago")
        return given and zones[given.lower()]

    @field_validator("websites")
    @classmethod
    def _are_named_once(cls, given: tuple[Website, ...]) -> tuple[Website, ...]:
        if len({site.url for site in given}) < len(given):
            raise ValueError("name each address once")
        return given

    @field_validator("endpoints")
    @classmethod
    def _have_names_of_their_own(cls, endpoints: dict[str, Endpoint]) -> dict[str, Endpoint]:
        for name in endpoints:
            if name.lower() in BUILT_IN_MODELS:
                raise ValueError(f"{name} is the name of a built-in model. Call the endpoint something else")
            if not re.fullmatch(r"[\w.:/@-]{1,100}", name):
                raise ValueError(f"{name!r:.60} cannot be a name. Use letters, digits and . _ - : / @")
        return endpoints

    @field_validator("checkpoints")
    @classmethod
    def _are_named_apart(
        cls, given: dict[str, OpenCheckpoint], info: ValidationInfo
    ) -> dict[str, OpenCheckpoint]:
        for name in given:
            if name.lower() in BUILT_IN_MODELS or name in info.data.get("endpoints", ()):
                raise ValueError(f"another model is named {name}. Call the checkpoint something else")
        return given

    @property
    def added_models(self) -> list[str]:
        return [*self.endpoints, *self.checkpoints]

    def now(self) -> datetime:
        return datetime.now(ZoneInfo(self.time_zone) if self.time_zone else None)

    @property
    def day_first(self) -> bool:
        """How a caller or a document means 4/5/58."""
        american = "America/", "US/", "Pacific/Honolulu"
        return bool(self.time_zone) and not str(self.time_zone).startswith(american)

    @property
    def takes_messages(self) -> bool:
        return bool(self.call_log.url) and self.call_log.messages

    def wording_of(self, tool: str) -> ToolWording:
        own = self.wording.get(tool) or ToolWording()
        return MESSAGE_WORDING.updated(own.model_dump(exclude_none=True)) if tool == MESSAGE_TOOL else own

    def naming(self, model: str) -> "Settings":
        """With `model` as a checkpoint, if it is a hub name or a folder. Never for what a request names."""
        known = model in (*BUILT_IN_MODELS, *self.added_models)
        if known or not ("/" in model or Path(model).is_dir()):
            return self
        return self.updated({"checkpoints": {model: {"model": model}}})


@cache  # Listing them opens every zone's file.
def _time_zones() -> dict[str, str]:
    return {name.lower(): name for name in available_timezones()}


def _anchored(settings: Settings, folder: Path) -> Settings:
    """Files are named from the config file's folder, so that it works from anywhere."""

    def found(file: Path | None) -> Path | None:
        return file and folder / (file.expanduser() if file.parts[:1] == ("~",) else file)

    models = {
        name: found(getattr(settings.models, name))
        for name in ("adapter", "answer_adapter", "turn_adapter", "drafter", "ranker_adapter")
    }
    checkpoints = {
        name: {"model": str(beside)}
        for name, checkpoint in settings.checkpoints.items()
        if (beside := found(Path(checkpoint.model))) and beside.is_dir()
    }
    mending = {
        name: found(getattr(settings.mending, name) or Path(usual)) for name, usual in PROJECT_FILES.items()
    }
    settings = settings.updated({"docs": found(settings.docs), "mending": mending})
    settings = settings.updated({"call_log": settings.call_log.anchored(folder)})
    routing = {"profile": found(settings.routing.profile)}
    mcp = [each.updated({"folder": found(each.folder or Path())}) for each in settings.mcp]
    return settings.updated({"routing": routing, "models": models, "checkpoints": checkpoints, "mcp": mcp})


def load_settings(path: str | Path | None = None) -> Settings:
    """Settings from a JSON or TOML file; with no path, from halfbeat.toml if the working folder has one."""
    if path is None and not DEFAULT_FILE.exists():
        return Settings()
    path = Path(path or DEFAULT_FILE)
    try:
        text = path.read_text(encoding="utf-8-sig")
        given = json.loads(text) if text.lstrip().startswith("{") else tomllib.loads(text)
        return _anchored(Settings().updated(given), path.parent)
    except (OSError, ValueError) as error:
        raise SettingError(f"Cannot read {path}: {error}. Give a UTF-8 file of JSON or TOML.") from error
    except SettingError as error:
        raise SettingError(f"{path}: {error}") from error
