"""English text as a person would read it aloud, ready for the phonemiser."""

from halfbeat.speech.reading.options import USUAL_READING, ReadingOptions
from halfbeat.speech.reading.reader import dictates, sentences, spoken

__all__ = ["USUAL_READING", "ReadingOptions", "dictates", "sentences", "spoken"]
