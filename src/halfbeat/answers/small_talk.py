"""Tells small talk from questions about the documents, by likeness to examples."""

import re

import numpy as np

from halfbeat.answers.questions import asks_something
from halfbeat.documents.embedder import Embedder, similarities
from halfbeat.runtime.graphs import Floats
from halfbeat.runtime.scheduler import Job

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
# Here "you" is the organisation behind the agent, about which the planner would make things up.
ABOUT_THE_ORGANISATION = """
What is your postal address? | Where are you based? | How do I get to you? | What's your phone number?
What is your email? | Do you have a website? | When are you open? | What are your prices?
What do you charge? | What do you sell? | What services do you offer? | Do you deliver? | Are you hiring?
Who owns your company? | Who is your manager? | How long have you been in business? | What is your policy?
Can I pay you by card? | Do you have one in stock? | Are you closed today? | What's your account number?
"""
LEAST_LIKENESS = 0.6
# Remarks, and questions put to the agent itself, need less: a fact is unlikely to be at stake.
LEAST_PERSONAL_LIKENESS, PERSONAL_MARGIN = 0.42, 0.1


class SmallTalk:
    def __init__(self, embedder: Embedder) -> None:
        self._vectors, self._factual = (
            np.array([embedder(each.strip(), Job()) for each in re.split(r"[|\n]", examples.strip())])
            for examples in (EXAMPLES, ABOUT_THE_ORGANISATION)
        )

    def matches(self, text: str, vector: Floats, likeness_to_documents: float) -> bool:
        likeness = float(similarities(self._vectors, vector).max())
        if asks_something(text) and similarities(self._factual, vector).max() > likeness:
            return False
        if not asks_something(text) or re.search(r"(?i)\byou(r|rself)?\b", text):
            return likeness >= max(LEAST_PERSONAL_LIKENESS, likeness_to_documents + PERSONAL_MARGIN)
        return likeness >= max(LEAST_LIKENESS, likeness_to_documents)
