"""Taking a message, as a task like any other. Its tool is on offer only while that task is open."""

from dataclasses import replace

from halfbeat.answers.fixed_replies import ReplyMatcher
from halfbeat.dialogue.agenda import Agenda
from halfbeat.dialogue.meaning import ToolMention, Understanding
from halfbeat.dialogue.options import SessionOptions
from halfbeat.dialogue.writer import ReplyWriter
from halfbeat.documents.embedder import Embedder
from halfbeat.documents.ranker import Ranker
from halfbeat.models.worker.backend import Worker
from halfbeat.settings import FixedReply
from halfbeat.settings.tools import MESSAGE_TOOL
from halfbeat.tools.tool import AgentTool
from halfbeat.values.text import with_full_stop

TAKE_MESSAGE = AgentTool(
    MESSAGE_TOOL,
    "Leave a message for the staff.",
    {
        "type": "object",
        "properties": {
            "name": {"type": "string"},
            "phone": {"type": "string"},
            "message": {"type": "string"},
        },
        "required": ["name", "phone", "message"],
    },
    confirm=True,
    function=lambda _: None,  # The call reports it, and the call log keeps it.
)
ASKS_TO_LEAVE_ONE = FixedReply(
    when=(
        "Can I leave a message?",
        "Can you take a message?",
        "I want to pass a message on",
        "Can I leave a voicemail?",
        "Can someone call me back?",
    ),
    say=TAKE_MESSAGE.description,
)
LEAST_SIMILARITY = 0.35  # Nearly every declined turn is further off, and so costs only an embedding.


def message_requests(embedder: Embedder, ranker: Ranker, worker: Worker) -> ReplyMatcher:
    """Matches a caller who asks to leave a message before it is offered."""
    return ReplyMatcher([ASKS_TO_LEAVE_ONE], embedder, ranker, worker, LEAST_SIMILARITY)


def may_take_message(options: SessionOptions, writer: ReplyWriter) -> bool:
    """Not while a request of the caller's is still open."""
    agenda = writer.notes.agenda or Agenda()
    return options.takes_messages and options.tool_choice != "none" and not agenda.tasks


def offer_message(options: SessionOptions, writer: ReplyWriter) -> None:
    """After words that leave the caller unhelped."""
    if may_take_message(options, writer):
        agenda = writer.notes.agenda or Agenda()
        # The call is not handed off as well, in the middle of the offer.
        writer.note(agenda=replace(agenda, offered_message=True), failed=False)
        if not writer.notes.in_full.endswith("?"):  # The operator's own decline may make the offer.
            writer.say(options.settings.phrases.offer_message)


def with_whole_message(turn: Understanding, words: str, is_asked_for: bool) -> Understanding:
    """A message is all that the caller says when asked for it, whatever that asks or requests."""
    if is_asked_for and turn.main_kind not in ("abandons", "repeat", "hold", "nothing"):
        return Understanding(about_task=ToolMention(MESSAGE_TOOL, {"message": with_full_stop(words)}))
    mention = turn.about_task or ToolMention(MESSAGE_TOOL)
    said = {name: value for name, value in mention.said.items() if name != "message"}
    return replace(turn, about_task=replace(mention, said=said))
