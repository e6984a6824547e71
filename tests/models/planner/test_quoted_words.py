import json
from pathlib import Path

from halfbeat.models.planner.quoted_words import QuotedWords
from halfbeat.runtime.scheduler import Job

FRAMES = json.loads(Path(__file__).with_name("quoted_words.json").read_text("utf-8"))


def test_words_to_say_are_told_from_words_that_are_only_mentioned(agent):
    judge = QuotedWords(agent.catalog.planner)
    missed = [frame for frame in FRAMES["say"] if not judge.are_to_be_said(frame, Job())]
    blurted = [frame for frame in FRAMES["mention"] if judge.are_to_be_said(frame, Job())]
    print(f"Missed: {missed}. Said though only mentioned: {blurted}.")
    assert len(missed) <= 2 and len(blurted) <= 1
