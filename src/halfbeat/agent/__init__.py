"""The agent, its events, and the values that a conversation's methods take."""

from halfbeat.agent import events
from halfbeat.dialogue.options import SessionOptions
from halfbeat.models.interface import Message, ToolCall

__all__ = ["Message", "SessionOptions", "ToolCall", "events"]
