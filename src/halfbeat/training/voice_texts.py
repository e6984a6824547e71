"""What the teacher voice reads to make training frames."""

import re
from collections.abc import Sequence

from halfbeat.squad import Article

MOST_WORDS = 25


def texts_of(articles: Sequence[Article]) -> list[str]:
    """Statements, questions and bare answers, so that one-word replies are learned too."""
    texts = []
    for paragraph in (paragraph for article in articles for paragraph in article.paragraphs):
        texts += re.split(r"(?<=[a-z][.?!])\s+", paragraph.text)
        texts += [question.text for question in paragraph.questions[:1]]
        texts += [f"{answer}." for question in paragraph.questions for answer in question.answers[:1]]
    return [text for text in texts if len(text.split()) <= MOST_WORDS]
