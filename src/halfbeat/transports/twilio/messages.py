"""The messages that Twilio sends on a Media Stream. Fields that are not needed are ignored."""

from typing import Annotated

from pydantic import Base64Bytes, BaseModel, ConfigDict, Field
from pydantic.alias_generators import to_camel

Sid = Annotated[str, Field(pattern=r"^[A-Za-z0-9_-]{1,64}$")]  # It goes into the REST API's paths.


class _TwilioFields(BaseModel):
    model_config = ConfigDict(alias_generator=to_camel, frozen=True)


class StreamStart(_TwilioFields):
    stream_sid: Sid
    account_sid: Sid
    call_sid: Sid
    custom_parameters: dict[str, str] = Field(default_factory=dict)


class _Media(_TwilioFields):
    payload: Base64Bytes
    track: str = "inbound"


class _Dtmf(_TwilioFields):
    digit: str


class _EchoedMark(_TwilioFields):
    name: str


class StreamMessage(_TwilioFields):
    """An event's own fields are under its name."""

    event: str
    start: StreamStart | None = None
    media: _Media | None = None
    dtmf: _Dtmf | None = None
    mark: _EchoedMark | None = None
