"""A prompt of passages and a question, cut to the sentences that the question is about.

The text is new with each request, so nothing is indexed: each word of the question is one scan.
"""

import math
import re
from collections.abc import Iterator, Sequence
from dataclasses import replace

import numpy as np
from numpy.typing import NDArray

from halfbeat.models.interface import Message, Request
from halfbeat.values.text import folded, split_sentences, terms

SELECTED_WORDS = 130
MOST_QUESTION_WORDS = 60
LEAST_PASSAGE_WORDS = 150  # Unlabelled text shorter than this is more likely talk or instructions.
_LONGEST_SENTENCE = 600
_SATURATION, _LENGTH_WEIGHT = 0.9, 0.3
# A pronoun's noun stands before it more often than after.
_NEIGHBOURHOOD = np.array([0.3, 0.6, 1, 1, 1, 0.6])

_LABELLED_QUESTION = re.compile(
    r"(?i)(?:^[ \t*#]*(?:user )?(?:question|query|q)|\bquestion)[ *]*:[\s*]*(.+)"
    r"|<question>\s*(.+?)\s*</question>",
    re.MULTILINE,
)
_LABELLED_PASSAGES = re.compile(r"(?i)\b(?:context|passages?|documents?|sources?)(?: \d+)?[ *]*[:>]")
_ANSWER_CUE = re.compile(r"(?i)\b(?:short )?(?:answer|a)[ *]*:[\s*]*\Z")
_SENTENCE_END = re.compile(r"(?<=[a-z0-9)\]\"][.?!])(?<![A-Z][a-z]\.) +(?=[A-Z\"])|\n\s*")


def split_question(
    messages: Sequence[Message], least_words: int = LEAST_PASSAGE_WORDS
) -> tuple[str, str] | None:
    """The passages and the question, if the messages hold both."""
    if not messages or messages[-1].role != "user":
        return None
    text = messages[-1].text.strip()
    text = text[:-40] + _ANSWER_CUE.sub("", text[-40:]).rstrip()
    question, rest = _question_in(text)
    earlier = [message.text for message in messages[:-1] if message.role != "assistant"]
    passages = "\n\n".join([*earlier, rest]).strip()
    enough = len(passages.split(maxsplit=least_words)) > least_words or _LABELLED_PASSAGES.search(passages)
    return (passages, question) if question and enough else None


def _question_in(text: str) -> tuple[str, str]:
    """A question stands near the end or the start. One in the middle belongs to the passages."""
    edge = 1_000
    for start, end in ((max(len(text) - edge, 0), len(text)), (0, edge)):
        if labelled := list(_LABELLED_QUESTION.finditer(text, start, end)):
            last = labelled[-1]
            return (last[1] or last[2]).strip(), text[: last.start()] + text[last.end() :]
    closing = [sentence for line in text[-edge:].splitlines() for sentence in split_sentences(line)][-3:]
    opening = split_sentences(text[:edge].partition("\n")[0])[:2]
    for sentence in (*reversed(closing), *opening):
        if sentence.endswith("?"):
            return sentence, "".join(text.rsplit(sentence, 1))
    rest, _, last_line = text.rpartition("\n")
    return (last_line, rest) if len(last_line.split()) <= MOST_QUESTION_WORDS else ("", text)


def selections(passages: str, question: str) -> Iterator[str]:
    """The likeliest sentences that fit in SELECTED_WORDS, in their own order; then the next likeliest."""
    if len(passages.split(maxsplit=SELECTED_WORDS)) <= SELECTED_WORDS:
        yield passages
        return
    sentences = [
        piece
        for sentence in _SENTENCE_END.split(passages)
        for piece in (split_sentences(sentence) if len(sentence) > _LONGEST_SENTENCE else [sentence])
    ]
    chosen: list[int] = []
    size = 0
    for index in np.argsort(-_scores(sentences, question), kind="stable"):
        length = len(sentences[index].split())
        if chosen and size + length > SELECTED_WORDS:
            yield " ".join(sentences[each] for each in sorted(chosen))
            chosen, size = [], 0
        chosen.append(index)
        size += length
    yield " ".join(sentences[each] for each in sorted(chosen))


def _scores(sentences: Sequence[str], question: str) -> NDArray[np.float64]:
    """BM25 of each sentence, and of the sentences around it."""
    texts = [folded(sentence) for sentence in sentences]
    lengths = np.array([len(sentence) + 1 for sentence in texts])
    text, ends = "\n".join(texts), lengths.cumsum()
    damping = _SATURATION * (1 - _LENGTH_WEIGHT + _LENGTH_WEIGHT * lengths / lengths.mean())
    scores = np.zeros(len(sentences))
    for term in sorted(set(terms(question))):
        stem = term.removesuffix("i") if len(term) > 3 else term  # "City" is stemmed to "citi".
        # The literal comes first because a pattern that opens with one is found many times faster.
        pattern = rf"{re.escape(stem)}(?<!\w.{{{len(stem)}}})" + (r"\b" if len(term) < 3 else "")
        places = [found.start() for found in re.finditer(pattern, text)]
        counts = np.bincount(np.searchsorted(ends, places, "right"), minlength=len(sentences))
        nearby = np.convolve(counts, _NEIGHBOURHOOD)[2 : 2 + len(sentences)]
        rarity = math.log(1 + len(sentences) / (np.count_nonzero(counts) + 0.5))
        scores += rarity * (counts / (counts + damping) + nearby / (nearby + _SATURATION))
    return scores


def selected(request: Request) -> Request:
    """The request with only what the worker would read first. One with no question is left whole."""
    if not (parts := split_question(request.messages)):
        return request
    passages, question = parts
    instructions = [
        message
        for message in request.messages
        if message.role == "system" and len(message.text.split()) < LEAST_PASSAGE_WORDS
    ]
    for message in instructions:
        passages = passages.replace(message.text.strip(), "", 1)
    prompt = f"Passages:\n{next(selections(passages, question))}\n\nQuestion: {question}"
    return replace(request, messages=(*instructions, Message("user", prompt)))
