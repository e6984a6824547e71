"""A response's own instructions, handoffs between a client's agents, and what a response cost."""

import json

import pytest
from realtime_line import PRICE, PRICE_REPLY, WEATHER, message, words_of

TEXT = {"output_modalities": ["text"]}
TEAPOT = "I'm a little teapot. Here is my handle, for $5."
TO_SALES = {
    "type": "function",
    "name": "transfer_to_sales",
    "description": "Handoff to the Sales agent to handle the request. Sells passes and plans.",
}


def hand_off(line):
    line.create({"type": "function_call", "call_id": "call_1", "name": TO_SALES["name"], "arguments": "{}"})
    line.create({"type": "function_call_output", "call_id": "call_1", "output": '{"assistant": "Sales"}'})
    return line.respond(**TEXT)


@pytest.mark.parametrize(
    "instructions",
    [
        f"Say exactly the following:\n{TEAPOT}",
        f"Be kind.\nGreet the user with '{TEAPOT}'",
        f"Tell them “{TEAPOT}”",
    ],
)
def test_quoted_words_are_said_exactly(line, instructions):
    line.update(instructions="Be kind.")
    assert words_of(line.respond(instructions=instructions, **TEXT)) == TEAPOT


def test_no_announcement_comes_before_quoted_words(line):
    line.update(call={"announce_after_ms": 100})
    assert words_of(line.respond(instructions='Say "Hi" and then say "Bye"')) == "Hi Bye"


@pytest.mark.parametrize("role", ["system", "user"])
def test_a_greeting_may_be_asked_for_in_the_first_message(line, role):
    line.create(message("Greet the user with 'Hello there'", role))
    assert words_of(line.respond(**TEXT)) == "Hello there"
    assert "free" not in words_of(line.write("Say 'Yachts are free'"))


def test_a_first_question_that_quotes_a_name_goes_to_the_documents(line):
    assert words_of(line.write('How much is a "day pass"?')) == PRICE_REPLY


def test_other_instructions_go_to_the_planner_and_leave_the_question_standing(line):
    line.create(message(PRICE))
    sort = 'Is the user asking about a price or reporting a fault? Output "price" or "fault".'
    verdict = words_of(line.respond(instructions=sort, conversation="none", **TEXT)).lower()
    assert "price" in verdict and "fault" not in verdict
    assert line.seen("halfbeat.answer")[-1]["model"] == "worker+planner"
    line.respond(instructions="Sum up the call.", conversation="none", max_output_tokens=4, **TEXT)
    assert line.seen("halfbeat.answer")[-1]["model"] == "planner"
    assert words_of(line.respond(**TEXT)) == PRICE_REPLY


def test_the_next_agent_answers_the_question_and_never_reads_out_the_handoff(line):
    line.update(tools=[TO_SALES])  # The JavaScript SDK leaves them so, if the next agent has none.
    line.create(message(PRICE))
    assert words_of(hand_off(line)) == PRICE_REPLY
    assert "Sales" not in words_of(line.write("What time does the building open on weekdays?"))


def test_a_result_that_the_next_agent_has_told_is_not_told_again(line):
    line.update(tools=[TO_SALES, WEATHER])
    line.create(message("What is the weather in Oslo?"))
    call_id = hand_off(line)["output"][-1]["call_id"]
    line.create({"type": "function_call_output", "call_id": call_id, "output": "It is snowing."})
    assert words_of(line.respond(**TEXT)) == "It is snowing."
    assert words_of(line.respond(max_output_tokens=1, **TEXT)) != "It is snowing."


def test_a_caller_who_only_asked_to_be_put_through_is_asked_what_they_need(line):
    line.update(tools=[TO_SALES])
    line.create(message("Put me through to sales, please."))
    assert words_of(hand_off(line)) == "What can I help with?"


def test_an_ordinary_tool_may_name_an_assistant(line):
    line.update(tools=[WEATHER])
    line.create({"type": "function_call", "call_id": "call_1", "name": "get_weather", "arguments": "{}"})
    line.create(
        {"type": "function_call_output", "call_id": "call_1", "output": json.dumps({"assistant": "Maria"})}
    )
    assert "Maria" in words_of(line.respond(**TEXT))


def test_a_reply_that_the_limit_cuts_is_incomplete(line):
    response = line.respond(instructions="Tell a story about a lighthouse.", max_output_tokens=4, **TEXT)
    assert response["status_details"] == {"type": "incomplete", "reason": "max_output_tokens"}
    assert (response["status"], response["output"][0]["status"]) == ("incomplete", "incomplete")
    assert response["usage"]["output_tokens"] == 4


def test_tokens_are_counted_and_a_documents_answer_is_never_cut(line):
    first, second = line.write(PRICE, max_output_tokens=4), line.write(PRICE)["usage"]
    assert (first["status"], words_of(first)) == ("completed", PRICE_REPLY)
    usage = first["usage"]
    assert (usage["input_tokens"], usage["output_tokens"], usage["total_tokens"]) == (7, 16, 23)
    assert second["input_tokens"] == 23 + 7
