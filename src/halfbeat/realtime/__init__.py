"""The OpenAI Realtime protocol, mapped to a conversation."""
