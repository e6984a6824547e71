"""`bench mended`: how often a mended answer is heard in other words, and how many other answers change."""

import tempfile
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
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
    """Each answer is mended from one wording of its question: a business's all at once, then each alone."""
    details: list[Report] = []
    for business in progress(list(businesses(split)), "Asking"):
        if labelled := [each for each in labelled_answers(split) if each.business == business.name]:
            with tempfile.TemporaryDirectory() as folder:
                own = settings.updated({"mending": {"answers": Path(folder, "answers.toml")}})
                agent = Agent(business.docs, own)
                details += _paraphrases(agent, labelled)
                details += _others("other questions, all at once", agent, business, labelled)
                for each in labelled:
                    details += _others("other questions, one at a time", agent, business, [each])
    groups = {
        kind: [each["taken"] for each in details if each["turns"] == kind]
        for kind in sorted({each["turns"] for each in details})
    }
    rows = [
        {"turns": kind, "n": len(each), "taken": round(sum(each) / len(each), 3)}
        for kind, each in groups.items()
    ]
    return {"machine": machine(), "mended": rows, "details": details}


def _paraphrases(agent: Agent, labelled: Sequence[LabelledAnswer]) -> Iterator[Report]:
    with _mended(agent, labelled) as saved:
        for each in labelled:
            for text in each.same:
                [reply] = _replies(agent, [text])
                yield _row(f"paraphrases of a {each.kind}", text, reply, reply == each.answer)
            for text in each.other:
                [reply] = _replies(agent, [text])
                yield _row("near neighbours", text, reply, reply in {one.answer for one in saved})


def _others(
    name: str, agent: Agent, business: Collection, labelled: Sequence[LabelledAnswer]
) -> Iterator[Report]:
    """A call that meets no mended answer runs just as it would without them, so it need not be made."""
    meant = {text for each in labelled for text in (each.question, *each.also_answers)}
    calls = [(*case.earlier, case.question) for case in business.cases if case.question not in meant]
    with _mended(agent, labelled) as saved:
        after = {
            turns: _replies(agent, turns)
            for turns in calls
            if any(agent.mended_matcher.is_near(each, text) for each in saved for text in turns)
        }
    for turns in calls:
        said = after.get(turns, [""])
        is_changed = any(each.answer in said for each in saved) and said[-1] != _replies(agent, turns)[-1]
        yield _row(name, " / ".join(turns), said[-1], is_changed)


@contextmanager
def _mended(agent: Agent, labelled: Sequence[LabelledAnswer]) -> Iterator[list[MendedAnswer]]:
    saved = [
        agent.mended.save(MendedAnswer(questions=(each.question,), answer=each.answer)) for each in labelled
    ]
    yield saved
    for each in saved:
        agent.mended.delete(each.id)


def _replies(agent: Agent, texts: Sequence[str]) -> list[str]:
    call = ScriptedCall(turns=tuple(ScriptedTurn(caller=text) for text in texts))
    return [outcome.reply for outcome in ScriptedLine(agent, call, None).outcomes()]


def _row(turns: str, question: str, reply: str, taken: bool) -> Report:
    return {"turns": turns, "question": question, "reply": reply, "taken": taken}
