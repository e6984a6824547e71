"""`bench log groups`: whether unanswered questions are grouped with those that mean the same."""

import itertools
import random

from halfbeat.call_log.unanswered import nearest_group
from halfbeat.documents.embedder import Embedder
from halfbeat.documents.squad import Split
from halfbeat.lab.bench.measures import Report
from halfbeat.lab.questions.replies import labelled_answers
from halfbeat.runtime.scheduler import Job

ORDERS = 10


def bench_groups(split: Split) -> Report:
    """A business's questions, their paraphrases and their near neighbours all arrive, in random orders."""
    embedder, labelled, rng = Embedder(), labelled_answers(split), random.Random(0)
    together: dict[str, list[bool]] = {"paraphrases": [], "a question and a near neighbour": [], "others": []}
    for business in sorted({each.business for each in labelled}):
        own = [each for each in labelled if each.business == business]
        texts = [*dict.fromkeys(text for each in own for text in (each.question, *each.same, *each.other))]
        vectors = embedder.many(texts, Job())
        for _ in range(ORDERS):
            firsts, group = list[int](), dict[str, int]()
            for at in rng.sample(range(len(texts)), len(texts)):
                found = nearest_group(vectors[firsts], vectors[at])
                group[texts[at]] = at if found is None else firsts[found]
                firsts += [at] * (found is None)
            pairs = (
                [(each.question, text) for each in own for text in each.same],
                [(each.question, text) for each in own for text in each.other],
                itertools.combinations([each.question for each in own], 2),
            )
            for results, kind in zip(together.values(), pairs, strict=True):
                results += [group[one] == group[other] for one, other in kind]
    rows = [
        {"pairs": name, "n": len(each) // ORDERS, "in one group": round(sum(each) / len(each), 3)}
        for name, each in together.items()
    ]
    return {"groups": rows}
