"""Training examples for the worker, shaped like what retrieval and recognition hand it."""

import math
import random
import re
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from halfbeat.squad import Article, Question, read_articles, read_split

_SENTENCE_END = re.compile(r"(?<=[a-z0-9)\]\"][.?!])(?<!\b[A-Z][a-z]\.)\s+(?=[A-Z\"])|\n")
EXCERPT_WORDS = 62
PARAGRAPH_WORDS = 150
UNANSWERABLE_SHARE = 0.27
WHOLE_PARAGRAPH_SHARE = 0.14


@dataclass(frozen=True)
class Example:
    source: str
    question: str
    answer: str  # Empty when the source holds none.


def training_articles(data_folder: Path | None, more: Sequence[Path]) -> list[Article]:
    articles = read_split(data_folder, "train") if data_folder else []
    for file in (Path(__file__).with_name("everyday.json"), *more):
        articles += read_articles(file)
    return articles


def _stems(text: str) -> set[str]:
    return {word[:5] for word in re.findall(r"\w+", text.lower())}


class _Sentences:
    """An article's sentences, ranked by the rare words that they share with a question."""

    def __init__(self, article: Article) -> None:
        self.title = article.title
        self.items = [
            (number, sentence)
            for number, paragraph in enumerate(article.paragraphs)
            for sentence in _SENTENCE_END.split(paragraph.text)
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
            if index not in chosen and (total <= words or not chosen):
                chosen.append(index)
        order = {self.items[index][0]: rng.random() for index in chosen}
        chosen.sort(key=lambda index: (order[self.items[index][0]], index))
        return " ".join(self.items[index][1] for index in chosen)


def _as_heard(question: str, rng: random.Random) -> str:
    """Recognition loses case and punctuation, and misspells rare words."""
    words = question.split()
    if rng.random() < 0.2:
        place = max(range(len(words)), key=lambda i: len(words[i]) * rng.random() * (1 + words[i].istitle()))
        words[place] = re.sub(r"(?<=\w\w)[aeiouy]+", lambda _: rng.choice("aeiou"), words[place], count=1)
    heard = " ".join(words)
    return heard.lower().rstrip("?") if rng.random() < 0.15 else heard


def _example(sentences: _Sentences, paragraph: int, question: Question, rng: random.Random) -> Example | None:
    ranked = sentences.ranked(question.text)
    whole = rng.random() < WHOLE_PARAGRAPH_SHARE
    words = PARAGRAPH_WORDS if whole else rng.randint(EXCERPT_WORDS // 2, EXCERPT_WORDS)
    # The annotators' commonest answer; of equals, the shortest.
    answer = min(question.answers, key=lambda a: (-question.answers.count(a), len(a)), default="")
    if not answer or rng.random() < UNANSWERABLE_SHARE:
        others = [
            index
            for index in ranked
            if (sentences.items[index][0] != paragraph or not answer)
            and not any(a.lower() in sentences.items[index][1].lower() for a in question.answers)
        ]
        if not others:
            return None
        ranked, first, answer = others, others[0], ""
    else:
        holding = [
            i for i in ranked if sentences.items[i][0] == paragraph and answer in sentences.items[i][1]
        ]
        if not holding:
            return None
        first = holding[0]
    same_paragraph = [i for i in ranked if sentences.items[i][0] == sentences.items[first][0]]
    candidates = same_paragraph if whole or rng.random() < 0.3 else ranked[:4]
    source = sentences.fill([first], candidates, words, rng)
    title = f"{sentences.title}: " if rng.random() < 0.6 else ""
    return Example(title + source, _as_heard(question.text, rng), answer)


def make_examples(articles: Sequence[Article], rng: random.Random) -> list[Example]:
    """One example for each question, shuffled."""
    examples = []
    for article in articles:
        sentences = _Sentences(article)
        for number, paragraph in enumerate(article.paragraphs):
            examples += [_example(sentences, number, question, rng) for question in paragraph.questions]
    rng.shuffle(examples)
    return [example for example in examples if example]
