"""What the teacher voice reads to make training frames."""

import re
from pathlib import Path

from halfbeat.documents.files import HANDBOOK, find_documents, read_passages
from halfbeat.documents.squad import read_split
from halfbeat.speech.synthesis.stream import speakable

MOST_WORDS = 25


def training_texts(data_folder: Path | None, documents: Path | None) -> list[str]:
    if data_folder and not documents:
        return _squad_texts(data_folder)
    passages = (
        passage for file in find_documents(documents or HANDBOOK)[0] for passage in read_passages(file)
    )
    sentences = [sentence for passage in passages for sentence in speakable(passage.text)]
    return sentences + [sentence.split()[-1] for sentence in sentences]  # One-word replies are learned too.


def _squad_texts(data_folder: Path) -> list[str]:
    """Statements, questions and bare answers, so that one-word replies are learned too."""
    texts = []
    for article in read_split(data_folder, "train"):
        for paragraph in article.paragraphs:
            texts += re.split(r"(?<=[a-z][.?!])\s+", paragraph.text)
            texts += [question.text for question in paragraph.questions[:1]]
            texts += [f"{answer}." for question in paragraph.questions for answer in question.answers[:1]]
    return [text for text in texts if len(text.split()) <= MOST_WORDS]
