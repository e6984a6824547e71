"""Tells small talk from questions about the documents, by likeness to examples."""

import numpy as np

from halfbeat.compute import Job
from halfbeat.graphs import Floats
from halfbeat.knowledge.embedder import Embedder, similarities

# Model-written.
EXAMPLES = """
Hello. | Hi there! | Hey. | Good morning. | Good evening. | Hello, how are you? | How are you doing today?
How's it going? | What's up? | How was your day? | Nice to meet you. | Thank you. | Thanks a lot, that helps.
Great, thanks. | Okay. | Yes. | No. | Sorry. | Never mind. | That's all, I have nothing else.
Goodbye.
Bye, see you later. | Have a nice day. | Who are you? | What's your name? | Are you a robot? | Who made you?
Are you a real person? | What can you do? | Can you help me? | Can you hear me? | Are you still there?
Tell me a joke. | Tell me about yourself. | Tell me a story. | Do you like music?
What's your favorite color?
I'm fine, and you? | I'm having a bad day. | You're very helpful. | My name is Sam. | What is my name?
Can you repeat that? | What did I just say? | What did you say? | I have a question.
"""
LEAST_LIKENESS = 0.6


class SmallTalk:
    def __init__(self, embedder: Embedder) -> None:
        examples = [example.strip() for line in EXAMPLES.strip().splitlines() for example in line.split("|")]
        self._vectors = np.array([embedder(example, Job()) for example in examples])

    def matches(self, vector: Floats, likeness_to_documents: float) -> bool:
        return bool(similarities(self._vectors, vector).max() >= max(LEAST_LIKENESS, likeness_to_documents))
