"""What a turn means, and what can be done about it: the policy's input and its output."""

from collections.abc import Mapping
from dataclasses import dataclass, field

from halfbeat.dialogue.agenda import Agenda
from halfbeat.dialogue.state import Closing
from halfbeat.dialogue.turn_taking import Verdict
from halfbeat.skeleton.skeleton import Values


@dataclass(frozen=True)
class ToolMention:
    """What a turn says of one tool's arguments."""

    tool: str
    said: Values = field(default_factory=dict)
    picked: Values = field(default_factory=dict)  # From the item of a result that the caller chose.
    wrong: frozenset[str] = frozenset()  # Called wrong, with no other value given.
    spelled: Mapping[str, str] = field(default_factory=dict)  # The words of a name that they spelled.


@dataclass(frozen=True)
class Understanding:
    kinds: frozenset[str] = frozenset()  # Of `turn_skeleton.KINDS`.
    main_kind: str = "asks"
    might_ask: bool = False
    about_task: ToolMention | None = None  # The one in hand.
    requests: tuple[ToolMention, ...] = ()
    caller: str = ""  # Their name, if they gave it.
    confidence: float = 1.0  # In the requests and their values.


@dataclass(frozen=True)
class Say:
    clauses: tuple[str, ...]
    closing: Closing | None = None


@dataclass(frozen=True)
class Respond:
    """From the documents if it may, or else by a planner or in a set phrase."""

    phrase: str  # Its name in the settings.
    from_documents: bool = False


@dataclass(frozen=True)
class Call:
    tool: str
    arguments: Values


@dataclass(frozen=True)
class Repeat:
    pass


@dataclass(frozen=True)
class Wait:
    pass


@dataclass(frozen=True)
class GoOn:
    """With the rest of a list."""


Step = Say | Respond | Call | Repeat | Wait | GoOn


@dataclass(frozen=True)
class Decision:
    agenda: Agenda
    steps: tuple[Step, ...] = ()
    verdict: Verdict | None = None
    goes_on: bool = True  # To whatever the agenda needs next.
