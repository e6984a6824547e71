"""Where a phone call may be put through to. No session can change this."""

import re
from typing import Annotated

from pydantic import AfterValidator, Field, field_validator

from halfbeat.settings.section import Section


def _can_be_called(given: str) -> str:
    if re.fullmatch(r"sips?:[\w.+%-]+@[\w.:\[\]-]+(;[\w=.-]+)*", given := given.strip(), re.ASCII):
        return given
    if not re.fullmatch(r"\+[1-9][0-9]{6,14}|[0-9]{2,15}", number := re.sub(r"[\s().-]", "", given)):
        raise ValueError("give a number like +15555550100, an extension, or sip:desk@example.com")
    return number


Destination = Annotated[str, AfterValidator(_can_be_called)]


class Transfer(Section):
    to: Destination
    hours: tuple[str, ...] = ()  # Empty: always.
    ring_seconds: int = Field(25, ge=5, le=120)

    @field_validator("hours", mode="before")
    @classmethod
    def _may_be_one(cls, given: object) -> object:
        return (given,) if isinstance(given, str) else given
