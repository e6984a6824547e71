"""`bench mended`: how often a mended answer is heard in other words, and how many other answers change."""

import tempfile
from collections.abc import Iterator, Sequence
from pathlib import Path

from halfbeat.agent.agent import Agent
from halfbeat.answers.mended_file import MendedAnswer
from halfbeat.documents.squad import Split
from halfbeat.evaluate.machine import machine
from halfbeat.evaluate.testing.cases import ScriptedCall, ScriptedTurn
from halfbeat.evaluate.testing.scripted_line import ScriptedLine
from halfbeat.lab.bench.measures import Report, progress
from halfbeat.lab.questions.cases import Collection
from halfbeat.lab.questions.replies import LabelledAnswer, labelled_answers
from halfbeat.lab.questions.sets import businesses
from halfbeat.settings import Settings


def bench_mended(split: Split, settings: Settings) -> Report:
    """Each business has all of its answers mended at once, each from one wording of its question."""
    details: list[Report] = []
    for business in progress(list(businesses(split)), "Asking"):
        if labelled := [each for each in labelled_answers(split) if each.business == business.name]:
            with tempfile.TemporaryDirectory() as folder:
                own = settings.updated({"mending": {"answers": Path(folder, "answers.toml")}})
                details += _asked(Agent(business.docs, own), business, labelled)
    groups = {
        kind: [each["taken"] for each in details if each["turns"] == kind]
        for kind in sorted({each["turns"] for each in details})
    }
    rows = [
        {"turns": kind, "n": len(each), "taken": round(sum(each) / len(each), 3)}
        for kind, each in groups.items()
    ]
    return {"machine": machine(), "mended": rows, "details": details}


def _asked(agent: Agent, business: Collection, labelled: Sequence[LabelledAnswer]) -> Iterator[Report]:
    def replies(*texts: str) -> list[str]:
        call = ScriptedCall(turns=tuple(ScriptedTurn(caller=text) for text in texts))
        return [outcome.reply for outcome in ScriptedLine(agent, call, None).outcomes()]

    def row(turns: str, question: str, reply: str, taken: bool) -> Report:
        return {"turns": turns, "question": question, "reply": reply, "taken": taken}

    saved = [
        agent.mended.save(MendedAnswer(questions=(each.question,), answer=each.answer)) for each in labelled
    ]
    answers = {each.answer for each in saved}
    for each in labelled:
        for text in each.same:
            yield row(f"paraphrases of a {each.kind}", text, reply := replies(text)[0], reply == each.answer)
        for text in each.other:
            yield row("near neighbours", text, reply := replies(text)[0], reply in answers)
    meant = {text for each in labelled for text in (each.question, *each.also_answers)}
    calls = [(*case.earlier, case.question) for case in business.cases if case.question not in meant]
    after = [replies(*turns) for turns in calls]
    for mended in saved:
        agent.mended.delete(mended.id)
    for turns, said in zip(calls, after, strict=True):
        # A call that met no mended answer has run just as it would without them.
        is_changed = bool(answers & {*said}) and said[-1] != replies(*turns)[-1]
        yield row("other questions", " / ".join(turns), said[-1], is_changed)
