"""What a caller rings up to get done, drawn for each kind of call."""

from dataclasses import dataclass, field
from datetime import date
from random import Random

from halfbeat.lab.bench.simulated.material import BusinessFact, SimulatedBusiness, named_in
from halfbeat.lab.bench.simulated.values import CallerValue, draw_value, known_value

KINDS = (
    "plain",
    "any order",
    "corrects self",
    "spelled name",
    "question",
    "change of mind",
    "two requests",
    "choice",
    "result feeds",
)
_PERSONAL = ("name", "phone", "email", "birth")  # The same in all of a caller's requests.


@dataclass(eq=False)
class Errand:
    """One tool call that the caller wants."""

    tool: str
    values: dict[str, CallerValue]
    request: str  # The wording that it is first asked for in.
    requests: list[str]  # Those that it can be asked for again in.
    chosen: tuple[str, int] | None = None  # A key, and its value's place in the last result's list.
    fed: str = ""  # The key whose value is the last result's, and which the caller cannot say.


@dataclass
class CallerGoal:
    kind: str
    errands: list[Errand] = field(default_factory=list)
    dropped: Errand | None = None  # Asked for first, and then called off.
    mistake: tuple[str, CallerValue] | None = None  # Given in place of the true value, until the read-back.
    fact: BusinessFact | None = None
    # How many questions are answered before a digression or a change of mind. The read-back is the latest.
    after: int = 0


def kinds_of(business: SimulatedBusiness) -> list[str]:
    return [kind for kind in KINDS if _first_tools(business, kind)]


def draw_goal(business: SimulatedBusiness, kind: str, today: date, draw: Random) -> CallerGoal:
    personal: dict[str, CallerValue] = {}
    if kind == "spelled name":
        personal["name"] = CallerValue(name := draw.choice(business.wordings.rare_names), (name,))

    def value(key: str) -> CallerValue:
        return draw_value(business.field(key), business.wordings, today, draw)

    def errand(name: str, requests: list[str] | None = None) -> Errand:
        tool = business.tools[name]
        request = draw.choice(requests := requests or tool.requests)
        values = {
            key: value(key)
            for key in (*tool.takes, *tool.optional)
            if key in (*tool.takes, *named_in(request))
        }
        for key in values:
            if business.field(key).type in _PERSONAL:
                values[key] = personal.setdefault(key, values[key])
        fitting = [each for each in requests if {*named_in(each)} <= {*values, "choice"}]
        return Errand(name, values, request, fitting)

    first = errand(draw.choice(_first_tools(business, kind)))
    goal, tool = CallerGoal(kind, [first], after=draw.randrange(3)), business.tools[first.tool]
    others = [name for name in _first_tools(business, "plain") if name != first.tool]
    if kind == "corrects self":
        key = draw.choice([key for key in first.values if key != "name"])
        while (wrong := value(key)).true == first.values[key].true:
            pass
        goal.mistake = key, wrong
    elif kind == "question":
        goal.fact = draw.choice(business.facts)
    elif kind == "change of mind":
        goal.dropped, goal.errands = first, [errand(draw.choice(others))] if draw.random() < 0.5 else []
    elif kind == "two requests":
        goal.errands.insert(draw.randrange(2), errand(draw.choice(others)))
    elif kind in ("choice", "result feeds") and (then := tool.then):
        goal.errands.append(second := errand(then.tool, then.requests))
        if kind == "choice":
            second.chosen = then.key, (place := draw.randrange(len(tool.news)))
            second.values |= first.values | {
                then.key: known_value(business.field(then.key), tool.news[place])
            }
        else:
            second.fed, second.values[then.key] = then.key, CallerValue(str(tool.result[then.key]), ("",))
    return goal


def _first_tools(business: SimulatedBusiness, kind: str) -> list[str]:
    """Those that a call of this kind can open with."""
    tools = {name: tool for name, tool in business.tools.items() if tool.requests}
    if kind in ("choice", "result feeds"):
        feeds = kind == "result feeds"
        return [name for name, tool in tools.items() if tool.then and (tool.then.key in tool.result) == feeds]
    actions = [name for name, tool in tools.items() if not tool.read_only]
    if kind == "spelled name":
        return [name for name in actions if "name" in tools[name].takes]
    return [*actions, *tools] if kind == "plain" else actions  # An action twice as often as a look-up.
