"""The agent, its events, and the values that a conversation's methods take."""

from halfbeat.agent import events
from halfbeat.dialogue.options import CallOrigin, SessionOptions
from halfbeat.models.interface import Message, ToolCall

__all__ = ["CallOrigin", "Message", "SessionOptions", "ToolCall", "events"]
