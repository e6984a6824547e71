"""What a client asks of one reply: to say the words that it quotes, or to take over from another agent."""

from dataclasses import replace

from halfbeat.dialogue.state import DialogueState, ReplyContext
from halfbeat.models.planner.quoted_words import QuotedWords
from halfbeat.runtime.scheduler import Job
from halfbeat.tools.agent_handoffs import AgentHandoffs
from halfbeat.values.quotations import after_colon, quotations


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
    while (
        handoffs.just_made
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
