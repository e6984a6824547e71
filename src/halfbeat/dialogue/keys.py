"""What keypad digits mean: the number that was asked for, or with 0 alone, a person."""

from collections.abc import Mapping

from halfbeat.dialogue.meaning import ToolMention, Understanding
from halfbeat.dialogue.state import ReplyContext
from halfbeat.skeleton.slots import Kind, Scalar, Slot
from halfbeat.skeleton.values import conform
from halfbeat.tools.spoken_values import form_of, spoken_value
from halfbeat.tools.tool import AgentTool
from halfbeat.tools.wording import counted, name_of

OPERATOR = "0"


def understand_keys(context: ReplyContext, tools: Mapping[str, AgentTool]) -> Understanding:
    keys, task = context.past.keys, context.past.agenda.asking
    slots = tools[task.tool].skeleton.slots if task and task.tool in tools else ()
    slot = next((slot for slot in slots if task and slot.name == task.asked), None)
    if keys == OPERATOR and not (slot and counted(name_of(slot.name))):  # "How many children?"
        return Understanding(frozenset({"person"}), "person")
    if task and slot and (value := _value(slot, keys, context)) is not None:
        return Understanding(about_task=ToolMention(task.tool, {slot.name: value}))
    return Understanding(main_kind="nothing")


def _value(slot: Slot, keys: str, context: ReplyContext) -> Scalar | None:
    if slot.kind is Kind.DATE and len(keys) in (6, 8):
        keys = f"{keys[:2]}/{keys[2:4]}/{keys[4:]}"
    elif slot.kind not in (Kind.INTEGER, Kind.NUMBER) and form_of(slot) not in ("phone", "code"):
        return None
    value = spoken_value(slot, keys, context.settings.now().date(), context.settings.day_first)
    return value if conform(slot, value) is not None else None
