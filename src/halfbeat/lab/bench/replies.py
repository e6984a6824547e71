"""`bench replies`: the paraphrases that fixed replies catch, and the other turns that they swallow."""

from halfbeat.answers.fixed_replies import ReplyMatcher
from halfbeat.documents.embedder import Embedder
from halfbeat.documents.ranker import Ranker
from halfbeat.documents.squad import Split
from halfbeat.evaluate.machine import machine
from halfbeat.lab.bench.measures import Report
from halfbeat.lab.questions.replies import labelled_replies
from halfbeat.lab.questions.sets import businesses
from halfbeat.models.worker.backend import Worker
from halfbeat.runtime.scheduler import Job
from halfbeat.settings import FixedReply, Models


def bench_replies(split: Split, models: Models) -> Report:
    """Each business has all of its replies set at once."""
    embedder, ranker = Embedder(models.embedder), Ranker(models.ranker, models.ranker_adapter)
    worker = Worker(models.worker, answer_adapter=models.answer_adapter, turn_adapter=models.turn_adapter)
    matched: dict[str, list[bool]] = {"paraphrases": [], "near neighbours": [], "other questions": []}
    for business in businesses(split):
        if not (labelled := [each for each in labelled_replies(split) if each.business == business.name]):
            continue
        replies = [FixedReply(when=each.when, say=each.when[0]) for each in labelled]
        match = ReplyMatcher(replies, embedder, ranker, worker).match
        for each, reply in zip(labelled, replies, strict=True):
            matched["paraphrases"] += [match(text, Job()) == reply for text in each.same]
            matched["near neighbours"] += [bool(match(text, Job())) for text in each.other]
        matched["other questions"] += [bool(match(case.question, Job())) for case in business.cases]
    rows = [
        {"turns": name, "n": len(each), "matched": round(sum(each) / len(each), 3)}
        for name, each in matched.items()
    ]
    return {"machine": machine(), "replies": rows}
