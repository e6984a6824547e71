import pytest

from halfbeat import Agent
from halfbeat.answers.mended_file import MendedAnswer
from halfbeat.tools.tool import AgentTool

SAUNA, PASS = "We have no sauna.", "A day pass now costs $35."


@pytest.fixture(scope="module")
def mended(tmp_path_factory):
    agent = Agent(settings={"mending": {"answers": tmp_path_factory.mktemp("project") / "answers.toml"}})
    for question, answer in {
        "Is there a sauna?": SAUNA,
        "How much is a day pass?": PASS,
        "Thanks!": "Cheers.",
    }.items():
        agent.mended.save(MendedAnswer(question=question, answer=answer))
    return agent


@pytest.mark.parametrize(
    ("question", "reply"),
    [
        ("um have you guys got a sauna in the building", SAUNA),
        ("What do you charge for a pass for one day?", PASS),
        ("thanks", "Cheers."),
    ],
)
def test_it_fills_a_gap_or_overrules_the_documents(mended, question, reply):
    answer = mended.ask(question)
    assert (answer.reply, answer.sources[0].file, answer.declined) == (reply, "answers.toml", False)


@pytest.mark.parametrize("question", ["Are there showers?", "How much is the Flex plan?", "Hello"])
def test_neighbouring_questions_keep_their_answers(mended, agent, question):
    assert mended.ask(question) == agent.ask(question)


def test_a_request_goes_on_after_a_mended_answer(mended, call):
    tool = {
        "type": "object",
        "properties": {"order_number": {"type": "integer"}},
        "required": ["order_number"],
    }
    line = call(mended, [AgentTool("check_order", "Check the status of an order.", tool)])
    question = line.write("Can you check on my order?")
    assert line.write("Is there a sauna?") == f"{SAUNA} {question}"
