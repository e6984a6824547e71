"""Finds the name that a turn spells, when the words around the letters were misheard."""

from halfbeat.dialogue.agenda import Task
from halfbeat.dialogue.meaning import ToolMention
from halfbeat.skeleton.slots import Kind
from halfbeat.tools.spoken_values import form_of
from halfbeat.tools.tool import AgentTool
from halfbeat.values.dictation import is_spelling_of, read_name, spelled_words


def spelled_name(turn: str, tool: AgentTool, task: Task, read: ToolMention) -> ToolMention | None:
    """Letters that `read` has no use for spell the name that was asked for, or has been read back."""
    if read.spelled or not (words := spelled_words(turn)):
        return None
    slots = {slot.name: slot for slot in tool.skeleton.slots}
    for name, value in read.said.items():
        is_any_text = slots[name].kind is Kind.TEXT and form_of(slots[name]) in ("", "name")
        if not is_any_text or slots[name].options or any(is_spelling_of(word, str(value)) for word in words):
            return None
    in_hand = [task.asked] if task.awaits == "argument" else task.given
    # A code or an address may be spelled too.
    forms = {name: form_of(slots[name]) for name in in_hand if name in slots}
    names = [name for name, form in forms.items() if form in ("name", "code", "email")]
    if [forms[name] for name in names] != ["name"]:
        return None
    value = read_name(" and ".join(map("-".join, words)), str(task.values.get(names[0], "")))
    return ToolMention(tool.name, {names[0]: value}, spelled={names[0]: " ".join(words)})
