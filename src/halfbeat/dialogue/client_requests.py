"""What a client asks of one reply: to follow its instructions, or to take over from another agent."""

from collections.abc import Sequence
from dataclasses import replace

from halfbeat.dialogue.state import DialogueState, ReplyContext
from halfbeat.models.interface import Message, Request, gather
from halfbeat.models.planner.quoted_words import QuotedWords
from halfbeat.models.worker.backend import Worker
from halfbeat.runtime.scheduler import Job
from halfbeat.skeleton.parse import parse_skeleton
from halfbeat.tools.agent_handoffs import AgentHandoffs
from halfbeat.values.quotations import after_colon, quotations

FOLLOW = "You follow the instruction, briefly."
# Without these the local planner answers the caller, whatever it is told. Model-written.
_EXAMPLES = (
    ("Can I move my appointment to Friday?", "Output scheduling or billing.", "scheduling"),
    ("The soup was cold.", "Apologise to the user.", "I'm sorry about the cold soup."),
    ("How much do I owe you?", 'If it is about hours, output "hours". If money, output "money".', "money"),
    ("Do you sell tyres?", "Did the user give a phone number? Reply yes or no.", "no"),
    ("I need a taxi at six.", "Sum up the conversation.", "The user wants a taxi at six."),
    ("Where is my parcel? It is late.", "Classify it as praise or complaint.", "complaint"),
)


def as_directed(standing: str, past: Sequence[Message], instruction: str) -> list[Message]:
    """The local planner's prompt. `standing` is what holds for the whole call."""

    def task(turns: Sequence[Message], instruction: str) -> Message:
        lines = "".join(f"{turn.role.title()}: {turn.text}\n" for turn in turns)
        return Message("user", f"Conversation:\n{lines}\n" * bool(lines) + f"Instruction: {instruction}")

    messages = [Message("system", f"{standing.strip()} {FOLLOW}".strip())]
    for said, asked, reply in _EXAMPLES:
        messages += [task([Message("user", said)], asked), Message("assistant", reply)]
    return [*messages, task([turn for turn in past if turn.text != instruction], instruction)]


def chosen_label(
    labels: Sequence[str], past: Sequence[Message], instruction: str, worker: Worker, job: Job
) -> str:
    """The worker was trained to classify, and the local planner was not."""
    label = {"enum": [*labels], "description": instruction}
    skeleton = parse_skeleton({"type": "object", "properties": {"label": label}, "required": ["label"]})
    turns = tuple(turn for turn in past if turn.role != "system" and turn.text != instruction)
    filled = gather(
        worker.stream(Request(turns or (Message("user", instruction),), skeleton=skeleton, job=job))
    ).filled
    assert filled
    return str(filled.values["label"])


def words_to_say(instructions: str, judge: QuotedWords, job: Job) -> str:
    """Empty if they quote none that are meant to be said."""
    if (rest := after_colon(instructions)) and judge.are_to_be_said(rest.frame, job):
        return rest.words
    return " ".join(each.words for each in quotations(instructions) if judge.are_to_be_said(each.frame, job))


def after_handoffs(context: ReplyContext) -> ReplyContext:
    """As if the new agent had been asked in the first place."""
    past, options = context.past, context.options
    handoffs = AgentHandoffs.among([item.message for item in past.items], options.tools)
    if not handoffs.calls:
        return context
    items = [replace(item, message=left) for item in past.items if (left := handoffs.without(item.message))]
    if past.question:
        return replace(context, past=replace(past, items=tuple(items)))
    # The reply that made the call said nothing, or only that it would hand over.
    is_first_reply = past.items[-1].message.tool_call_id in handoffs.calls
    while (
        is_first_reply
        and items
        and items[-1].message.role == "assistant"
        and not items[-1].message.tool_calls
    ):
        items.pop()
    tools = tuple(tool for tool in options.tools if tool.name not in handoffs.just_made)
    settings = options.settings
    if handoffs.just_made:  # Whoever they asked for, they have now been put through.
        phrases = dict.fromkeys(
            ("nobody", "acknowledges", "chat", "not_understood"), settings.phrases.go_ahead
        )
        settings = settings.updated({"phrases": phrases, "call": {"handoff": ""}})
    return replace(
        context, past=DialogueState.of(items), options=replace(options, tools=tools, settings=settings)
    )
