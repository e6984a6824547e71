import json
from pathlib import Path

from halfbeat.dialogue.client_requests import chosen_label
from halfbeat.models.interface import Message
from halfbeat.models.planner.labels import Labels
from halfbeat.runtime.scheduler import Job

CASES = json.loads(Path(__file__).with_name("out_of_band.json").read_text("utf-8"))["cases"]


def test_an_instruction_that_lists_labels_gets_one_of_them(agent):
    reader, wrong = Labels(agent.catalog.planner), []
    for case in CASES:
        turns = [Message(("user", "assistant")[at % 2], text) for at, text in enumerate(case["turns"])]
        labels = reader.of(instruction := case["instruction"], Job())
        label = chosen_label(labels, turns, instruction, agent.catalog.worker, Job()) if labels else None
        wrong += [(instruction, labels, label)] * (label != case["label"])
    print(f"Wrong: {wrong}")
    assert len(wrong) <= len(CASES) // 4


def test_no_label_of_a_list_is_skipped(agent):
    instruction = "Classify the user's sentiment as positive, neutral or negative."
    assert Labels(agent.catalog.planner).of(instruction, Job()) == ("positive", "neutral", "negative")
