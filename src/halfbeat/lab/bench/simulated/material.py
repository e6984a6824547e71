"""A split's businesses and what their callers say, as the model-written files beside this one give them."""

import tomllib
from datetime import date, time
from functools import cached_property
from pathlib import Path
from string import Formatter
from typing import Any, Literal

from pydantic import ConfigDict, Field, create_model

from halfbeat.settings.section import Section
from halfbeat.tools.tool import AgentTool

_TYPES = {"date": date, "birth": date, "time": time, "count": int}


def named_in(wording: str) -> list[str]:
    return [name for _, name, _, _ in Formatter().parse(wording) if name]


class BusinessField(Section):
    type: Literal["name", "phone", "email", "date", "birth", "time", "count", "code", "enum", "text"]
    says: list[str]  # Statements that give the value and show which one it is.
    options: dict[str, list[str]] = Field(default_factory=dict)  # Each true value, and how it is said.
    range: tuple[int, int] = (0, 0)
    prefix: str = ""  # The letters that a code starts with.

    @property
    def annotation(self) -> Any:
        return Literal[tuple(self.options)] if self.type == "enum" else _TYPES.get(self.type, str)


class NextRequest(Section):
    """What a caller goes on to after a look-up. `key` is in its result, or else is chosen from its list."""

    tool: str
    key: str
    requests: list[str]


class BusinessTool(Section):
    description: str
    takes: list[str]
    optional: list[str] = Field(default_factory=list)
    read_only: bool = False
    result: dict[str, str | list[str]]
    requests: list[str] = Field(default_factory=list)  # Empty: it needs a look-up's result.
    then: NextRequest | None = None

    @property
    def news(self) -> list[str]:
        """What shows a caller that it has run: the result's first value, or all of that list."""
        first = next(iter(self.result.values()))
        return first if isinstance(first, list) else [first]


class BusinessFact(Section):
    questions: list[str]
    answer: str  # The document's words, which a right reply has.


class CallerWordings(Section):
    names: list[str]
    rare_names: list[str]
    mailboxes: list[str]
    domains: list[str]
    lines: dict[str, list[str]]
    fields: dict[str, BusinessField]


class SimulatedBusiness(Section):
    document: Path
    wordings: CallerWordings
    facts: list[BusinessFact]
    fields: dict[str, BusinessField]
    tools: dict[str, BusinessTool]

    def field(self, key: str) -> BusinessField:
        return self.fields.get(key) or self.wordings.fields[key]

    @cached_property
    def agent_tools(self) -> dict[str, AgentTool]:
        """With no functions, which each call brings."""
        return {
            name: AgentTool(name, tool.description, self._schema(tool), confirm=not tool.read_only)
            for name, tool in self.tools.items()
        }

    def _schema(self, tool: BusinessTool) -> dict[str, Any]:
        """Pydantic's, as for a Python function with these arguments."""
        arguments: dict[str, Any] = {key: (self.field(key).annotation, ...) for key in tool.takes}
        arguments |= {key: (self.field(key).annotation | None, None) for key in tool.optional}
        model = create_model("Arguments", __config__=ConfigDict(extra="forbid"), **arguments)
        return {key: value for key, value in model.model_json_schema().items() if key != "title"}


def load_businesses(tune: bool) -> list[SimulatedBusiness]:
    folder = Path(__file__).with_name("tune" if tune else "test")
    wordings = _read(folder / "wordings.toml")
    return [
        SimulatedBusiness(document=document, wordings=wordings, **_read(document.with_suffix(".toml")))
        for document in sorted(folder.glob("*.md"))
    ]


def _read(file: Path) -> Any:
    return tomllib.loads(file.read_text(encoding="utf-8"))
