"""The few sentences that the worker reads. Its time grows with their length, so they are kept short."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from halfbeat.documents.index import Hit, Source
from halfbeat.values.text import terms

MOST_WORDS = 32
ENOUGH_SHARE = 0.8  # Of the likelihood that is still unread.
LEAST_UNREAD_SHARE = 0.2  # Below it, a second reading was wrong twice as often as right.


@dataclass(frozen=True)
class Excerpt:
    text: str
    starts: list[tuple[int, Hit]]  # Where each sentence, with any heading before it, begins in the text.

    def hit_at(self, position: int) -> Hit:
        return next(hit for start, hit in reversed(self.starts) if start <= position)


def mentions_all(hit: Hit, text: str) -> bool:
    """Whether the sentence, with its heading, has every content word of `text`, and those are several."""
    wanted = set(terms(text))
    return len(wanted) > 1 and wanted <= {*terms(hit.source.passage.heading), *terms(hit.text)}


def excerpts(hits: Sequence[Hit]) -> Iterator[Excerpt]:
    """The likeliest sentences, then the next likeliest, while those left might hold the answer."""
    unread = list(hits)
    while (left := sum(hit.share for hit in unread)) >= LEAST_UNREAD_SHARE:
        chosen = unread[:1]
        for hit in unread[1:5]:
            if sum(each.share for each in chosen) >= ENOUGH_SHARE * left:
                break
            if sum(len(each.text.split()) for each in (*chosen, hit)) <= MOST_WORDS:
                chosen.append(hit)
        unread = [hit for hit in unread if hit not in chosen]
        yield _joined(chosen)


def _joined(hits: Sequence[Hit]) -> Excerpt:
    by_source: dict[Source, list[Hit]] = {}
    for hit in hits:
        by_source.setdefault(hit.source, []).append(hit)
    text, heading = "", None
    starts = []
    for source, group in by_source.items():
        for place, hit in enumerate(sorted(group, key=lambda hit: hit.sentence)):
            starts.append((len(text), hit))
            if source.passage.heading != heading:
                text += f"{(heading := source.passage.heading)}: "
            lead_in = source.passage.sentences[0]
            # A list's items and a listed question's answer mean little without the line above them.
            if place == 0 and hit.sentence and lead_in.endswith((":", "?")):
                text += f"{lead_in} "
            text += f"{hit.text} "
    return Excerpt(text.rstrip(), starts)
