"""The events of a conversation, under their public name."""

from halfbeat.call.events import *  # noqa: F403
