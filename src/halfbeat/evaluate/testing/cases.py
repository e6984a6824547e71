"""A test: what a caller says, and what the agent should say and do."""

from datetime import datetime
from typing import Annotated, Any, Literal, Self

from pydantic import AliasChoices, BaseModel, BeforeValidator, ConfigDict, Field, JsonValue, model_validator

from halfbeat.dialogue.state import LONGEST_QUESTION

DECLINED = "(declined)"
MOST_TURNS = 100


def _listed(given: Any) -> Any:
    return given if isinstance(given, list | tuple) else [given]


Words = Annotated[tuple[Annotated[str, Field(min_length=1)], ...], BeforeValidator(_listed)]


class _Written(BaseModel):
    model_config = ConfigDict(
        extra="forbid", frozen=True, coerce_numbers_to_str=True, str_strip_whitespace=True
    )


class ExpectedCall(_Written):
    tool: str
    arguments: dict[str, JsonValue] = {}  # Any that are left out may have any value.
    result: JsonValue = None  # What it returns, since it is never run.


class ScriptedTurn(_Written):
    caller: str = Field("", max_length=LONGEST_QUESTION)
    keys: str = Field("", pattern=r"^[0-9*#]*$", max_length=100)
    agent: Words = ()  # The reply must hold each.
    any_of: Words = ()  # It must hold one.
    never: Words = Field((), validation_alias=AliasChoices("not", "never"), serialization_alias="not")
    calls: Annotated[tuple[ExpectedCall, ...], BeforeValidator(_listed)] = ()
    then: Literal["transfer", "hang_up"] | None = None

    @model_validator(mode="after")
    def _has_one_input(self) -> Self:
        if bool(self.caller) == bool(self.keys):
            raise ValueError("give either caller or keys")
        return self


class DeclaredTool(_Written):
    """One that the settings do not name: a client's, or with `confirm` given, a Python function."""

    name: str
    description: str = ""
    parameters: dict[str, JsonValue] = {}
    confirm: bool | None = None


class ScriptedCall(_Written):
    name: str = ""
    at: datetime | None = None  # None: now.
    phone: str | None = None  # The caller's number, if it is a phone call.
    widget: bool = False
    tools: tuple[DeclaredTool, ...] = ()
    turns: tuple[ScriptedTurn, ...] = Field(min_length=1, max_length=MOST_TURNS)

    @property
    def title(self) -> str:
        return self.name or self.turns[0].caller or self.turns[0].keys
