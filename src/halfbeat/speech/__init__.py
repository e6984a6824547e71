"""Audio, speech recognition and the voice."""
