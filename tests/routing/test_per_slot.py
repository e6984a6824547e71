from halfbeat.models.interface import Message, Request, gather
from halfbeat.routing.per_slot import PerSlot
from halfbeat.skeleton.parse import parse_skeleton


def test_a_slot_cut_by_max_tokens_ends_the_reply_with_length(agent):
    skeleton = parse_skeleton("City: [where the writer lives]\nSummary: [2 sentences]")
    said = Message("user", "I live in Leeds, and my kettle stopped heating after three weeks.")
    reply = gather(PerSlot(agent.catalog).stream(Request((said,), skeleton, max_tokens=4)))
    assert (reply.done.model, reply.done.reason) == ("worker+planner", "length")
    assert reply.filled.values["City"] == "Leeds"
