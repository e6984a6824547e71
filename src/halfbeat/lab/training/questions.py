"""Questions on documents as training examples, shaped like what retrieval and recognition hand over."""

import math
import random
import re
from collections import Counter
from collections.abc import Sequence
from dataclasses import replace
from functools import cache

from halfbeat.documents.squad import Article, Question
from halfbeat.lab.training.examples import Draw, Example, Unusable
from halfbeat.models.worker.canvas import question_slot
from halfbeat.routing.scoring import token_f1
from halfbeat.values.text import split_sentences

EXCERPT_WORDS = 62
PARAGRAPH_WORDS = 150
WITHOUT_PASSAGE_SHARE = 0.22
MOST_RANKED_PARAGRAPHS = 50


def _stems(text: str) -> set[str]:
    return {word[:5] for word in re.findall(r"\w+", text.lower())}


class _Sentences:
    """An article's sentences, ranked by the rare words that they share with a question."""

    def __init__(self, article: Article) -> None:
        self.items = [
            (number, sentence)
            for number, paragraph in enumerate(article.paragraphs)
            for line in paragraph.text.splitlines()
            for sentence in split_sentences(line)
        ]
        self._stems = [_stems(sentence) for _, sentence in self.items]
        self._counts = Counter(stem for stems in self._stems for stem in stems)

    def ranked(self, question: str) -> list[int]:
        asked = _stems(question)
        scores = [
            sum(math.log(1 + len(self.items) / self._counts[stem]) for stem in sorted(asked & stems))
            for stems in self._stems
        ]
        return sorted(range(len(scores)), key=lambda index: -scores[index])

    def fill(self, chosen: list[int], candidates: Sequence[int], words: int, rng: random.Random) -> str:
        """Add candidates while they fit, and join them with each paragraph's sentences in order."""
        for index in candidates:
            total = sum(len(self.items[i][1].split()) for i in (*chosen, index))
            if index not in chosen and total <= words:
                chosen.append(index)
        order = {self.items[index][0]: rng.random() for index in chosen}
        chosen.sort(key=lambda index: (order[self.items[index][0]], index))
        return " ".join(self.items[index][1] for index in chosen)


def _as_heard(question: str, rng: random.Random) -> str:
    """Recognition loses case and punctuation, and misspells rare words."""
    words = question.split()
    for _ in range(rng.choice((0, 0, 0, 0, 0, 1, 1, 2))):
        place = max(range(len(words)), key=lambda i: len(words[i]) * rng.random() * (1 + words[i].istitle()))
        word, cut = words[place], rng.randrange(len(words[place]))
        words[place] = rng.choice(
            (
                word[:cut] + re.sub("[aeiouy]+", rng.choice("aeiou"), word[cut:], count=1),
                word[:cut] + re.sub("[bdgkptcfsvzmn]", rng.choice("bdgkptcfsvzmn"), word[cut:], count=1),
                f"{word[:cut]} {word[cut:]}".strip() if len(word) > 6 else word,
            )
        )
    heard = " ".join(words)
    return heard.lower().rstrip("?") if rng.random() < 0.12 else heard


def _answer(question: Question) -> str:
    """The annotators' answer that is most like their others; of equals, the shortest."""

    def likeness(answer: str) -> tuple[float, int]:
        return sum(token_f1(answer, [other]) for other in question.answers), -len(answer)

    return max(question.answers, key=likeness, default="").strip(" ,;:")


def excerpt_draw(articles: Sequence[Article]) -> Draw:
    """One question, with its sentence among look-alikes or with the look-alikes alone."""
    articles = [
        replace(article, paragraphs=article.paragraphs[first : first + MOST_RANKED_PARAGRAPHS])
        for article in articles
        for first in range(0, len(article.paragraphs), MOST_RANKED_PARAGRAPHS)
    ]
    asked = [
        (index, number, question)
        for index, article in enumerate(articles)
        for number, paragraph in enumerate(article.paragraphs)
        for question in paragraph.questions
    ]
    sentences_of = cache(lambda index: _Sentences(articles[index]))

    def draw(rng: random.Random) -> Example:
        index, paragraph, question = rng.choice(asked)
        sentences, answer = sentences_of(index), " ".join(_answer(question).split())
        items, ranked = sentences.items, sentences.ranked(question.text)
        if answer and rng.random() < WITHOUT_PASSAGE_SHARE:
            given = [each.lower() for each in question.answers]
            ranked = [
                i
                for i in ranked
                if items[i][0] != paragraph and not any(each in items[i][1].lower() for each in given)
            ]
            leading, answer = ranked, ""
        else:
            leading = [i for i in ranked if items[i][0] == paragraph and answer in items[i][1]]
        if not leading:
            raise Unusable
        long = rng.random() < 0.2
        words = PARAGRAPH_WORDS if long else rng.randint(EXCERPT_WORDS // 3, EXCERPT_WORDS)
        same_paragraph = [i for i in ranked if items[i][0] == items[leading[0]][0]]
        candidates = same_paragraph if rng.random() < 0.4 else ranked[: 8 if long else 4]
        title = f"{articles[index].title}: " if rng.random() < 0.6 else ""
        slot = question_slot(_as_heard(question.text, rng))
        source = title + sentences.fill(leading[:1], candidates, words, rng)
        return Example(source, (slot,), {slot.name: answer or None})

    return draw


def paragraph_draw(articles: Sequence[Article]) -> Draw:
    """A whole paragraph, with a few of its questions as the slots of one skeleton."""
    paragraphs = [each for article in articles for each in article.paragraphs if each.questions]

    def draw(rng: random.Random) -> Example:
        paragraph = rng.choice(paragraphs)
        chosen = rng.sample(paragraph.questions, min(rng.choice((1, 1, 3, 4, 6)), len(paragraph.questions)))
        slots = [question_slot(question.text) for question in chosen]
        if len(slots) > 1:
            as_names = rng.random() < 0.4
            slots = [
                replace(slot, name=slot.description, description="")
                if as_names
                else replace(slot, name=f"answer {number}")
                for number, slot in enumerate(slots, 1)
            ]
        values = {slot.name: _answer(each) or None for slot, each in zip(slots, chosen, strict=True)}
        return Example(paragraph.text, tuple({slot.name: slot for slot in slots}.values()), values)

    return draw
