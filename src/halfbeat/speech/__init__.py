"""The voice, the ears and audio."""
