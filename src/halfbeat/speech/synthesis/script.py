"""A reply's words beside the times at which they sound, so that it can be cut where it was heard to."""

from halfbeat.settings import Settings
from halfbeat.speech.reading import ReadingOptions, spoken
from halfbeat.speech.synthesis.stream import Word, speakable


class Script:
    def __init__(self, settings: Settings) -> None:
        self._reading = ReadingOptions.of(settings)
        self._clauses: list[tuple[str, int]] = []  # Each as written, and how many words it is aloud.
        self.words: list[Word] = []  # The voice fills this in as it goes.

    def add(self, clause: str) -> list[str]:
        """The sentences for the voice to say."""
        sentences = speakable(clause, self._reading)
        self._clauses.append((clause, sum(len(sentence.split()) for sentence in sentences)))
        return sentences

    def heard_by(self, seconds: float) -> str:
        """The written words that have been said to their end. "$45" takes both "forty-five" and "dollars"."""
        left = sum(word.end <= seconds for word in self.words)
        heard = []
        for clause, length in self._clauses:
            if length <= left:
                heard.append(clause)
                left -= length
                continue
            written = clause.split()
            beginnings = (" ".join(written[:count]) for count in range(min(len(written), left + 1), 0, -1))
            said = (text for text in beginnings if len(spoken(text, self._reading).split()) <= left)
            heard.append(next(said, ""))
            break
        return " ".join(heard).strip()
