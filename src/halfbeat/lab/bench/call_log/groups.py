"""`bench log groups`: whether unanswered questions are grouped with those that mean the same."""

import itertools
import random

import numpy as np

from halfbeat.call_log.grouping import QuestionMatcher
from halfbeat.documents.squad import Split
from halfbeat.lab.bench.measures import Report
from halfbeat.lab.questions.replies import labelled_answers
from halfbeat.models.catalog import Catalog
from halfbeat.runtime.scheduler import Job
from halfbeat.settings import Settings


def bench_groups(split: Split) -> Report:
    """A business's questions, their paraphrases and their near neighbours all arrive, in a random order."""
    matcher, labelled, rng = QuestionMatcher(Catalog(Settings())), labelled_answers(split), random.Random(0)
    together: dict[str, list[bool]] = {"paraphrases": [], "near neighbours": [], "other questions": []}
    for business in sorted({each.business for each in labelled}):
        own = [each for each in labelled if each.business == business]
        texts = sorted({text for each in own for text in (each.question, *each.same, *each.other)})
        firsts, group = list[str](), dict[str, str]()
        vectors = dict(zip(texts, matcher.embedder.many(texts, Job()), strict=True))
        for text in rng.sample(texts, len(texts)):
            known = np.array([vectors[each] for each in firsts]).reshape(-1, matcher.embedder.width)
            at = matcher.match(text, vectors[text], known, firsts.__getitem__, Job())
            group[text] = text if at is None else firsts[at]
            firsts += [text] * (at is None)
        pairs = (
            [(each.question, text) for each in own for text in each.same],
            [(each.question, text) for each in own for text in each.other],
            itertools.combinations([each.question for each in own], 2),
        )
        for results, kind in zip(together.values(), pairs, strict=True):
            results += [group[one] == group[other] for one, other in kind]
    rows = [
        {"pairs": name, "n": len(each), "in one group": round(sum(each) / len(each), 3)}
        for name, each in together.items()
    ]
    return {"groups": rows}
