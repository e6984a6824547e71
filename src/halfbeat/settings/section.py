"""What every table of settings shares: merging in changes, and saying what is wrong with them."""

import re
from collections.abc import Mapping, Sequence
from types import UnionType
from typing import Annotated, Any, Self, get_args, get_origin
from urllib.parse import urlsplit

from pydantic import AfterValidator, BaseModel, ConfigDict, Field, ValidationError

from halfbeat.errors import SettingError

ADDRESS = re.compile(r"https?://(\[[\da-f:.]+\]|[\w.-]+)(:\d+)?(/\S*)?", re.IGNORECASE)


def _variable(given: str) -> str:
    if not re.fullmatch(r"[A-Za-z_][A-Za-z0-9_]*", given):
        raise ValueError("give the name of the environment variable that holds the key, not the key")
    return given


def _origins(given: tuple[str, ...]) -> tuple[str, ...]:
    origins = tuple(origin.strip().rstrip("/").lower() for origin in given)
    if not all(ADDRESS.fullmatch(origin) and not urlsplit(origin).path for origin in origins):
        raise ValueError("give origins like https://www.example.com or http://localhost:3000")
    # As a browser sends them.
    return tuple(origin.removesuffix(":443" if origin.startswith("https") else ":80") for origin in origins)


Origins = Annotated[tuple[str, ...], AfterValidator(_origins)]
Variable = Annotated[str, AfterValidator(_variable)]
Phrase = Annotated[str, Field(min_length=1, max_length=1_000)]


class Section(BaseModel):
    model_config = ConfigDict(extra="forbid", frozen=True, allow_inf_nan=False, hide_input_in_errors=True)

    def updated(self, changes: Mapping[str, Any]) -> Self:
        """A copy with `changes` merged in, section by section. Null restores a default."""
        try:
            return self.model_validate(_merged(self.model_dump(), changes))
        except ValidationError as error:
            raise SettingError(" ".join(self._explain(problem) for problem in error.errors())) from error

    def _explain(self, problem: Mapping[str, Any]) -> str:
        name = ".".join(map(str, problem["loc"]))
        if problem["type"] == "missing":
            return f"Setting {name} is missing. Add it."
        if problem["type"] == "extra_forbidden":
            return (
                f"Unknown setting {name:.120}. Use one of: {', '.join(self._names_at(problem['loc'][:-1]))}."
            )
        reason = problem["msg"].removeprefix("Value error, ")
        if name.partition(".")[0] in (
            "endpoints",
            "sip",
            "twilio",
            "mcp",
            "webhooks",
            "websites",
            "call_log",
        ):
            # A key may have been pasted there, so no value is shown.
            return f"Setting {name} is wrong: {reason}."
        return f"Setting {name} cannot be {problem['input']!r:.60}: {reason}."

    def _names_at(self, path: Sequence[str]) -> list[str]:
        section: Any = type(self)
        for part in path:
            if get_origin(section) is dict:
                section = get_args(section)[1]
            elif get_origin(section) is tuple:
                section = get_args(section)[0]
            else:
                section = section.model_fields[part].annotation
            if get_origin(section) is UnionType:
                section = get_args(section)[0]
        return list(section.model_fields)


def _merged(old: Mapping[str, Any], changes: Mapping[str, Any]) -> dict[str, Any]:
    merged = dict(old)
    for key, value in changes.items():
        if value is None and key in old:
            del merged[key]
        elif isinstance(value, Mapping) and isinstance(old.get(key), Mapping):
            merged[key] = _merged(old[key], value)
        else:
            merged[key] = value
    return merged
