"""English text as a person would read it aloud, ready for the phonemiser."""

from halfbeat.speech.reading.reader import sentences, spoken

__all__ = ["sentences", "spoken"]
