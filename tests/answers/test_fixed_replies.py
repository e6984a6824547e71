import pytest

from halfbeat import Agent, SettingError, Settings
from halfbeat.call import events

LEAVE = "Leave the building now. Then call 911."
REPLIES = [
    {"when": ["I smell gas", "There is a fire"], "say": LEAVE, "then": "transfer"},
    {"when": "I'm calling to sell you something", "say": "We take no sales calls.", "then": "hang_up"},
    {"when": ["Are you hiring?"], "say": "Our jobs are on our website."},
]


@pytest.fixture(scope="module")
def desk():
    return Agent(settings={"replies": REPLIES})


@pytest.mark.parametrize(
    ("text", "reply"),
    [
        ("i smell GAS", LEAVE),
        ("There's a strong smell of gas in the kitchen.", LEAVE),
        ("help the printer room is on fire", LEAVE),
        ("do you have any job openings at the moment", "Our jobs are on our website."),
    ],
)
def test_other_words_for_the_same_thing_get_the_operators_reply(desk, text, reply):
    answer = desk.ask(text)
    assert (answer.model, answer.reply) == ("halfbeat", reply)


@pytest.mark.parametrize(
    "text", ["Where is the fire exit?", "Is gas included in the price?", "Can I hire a room?", "Thanks!"]
)
def test_a_neighbouring_turn_is_left_to_the_documents(desk, agent, text):
    assert desk.ask(text) == agent.ask(text)


def test_a_reply_can_hand_the_call_off_or_end_it(call, desk):
    assert (line := call(desk)).write("I can smell gas in here.") == LEAVE
    assert line.until(events.HandedOff).transcript[-1].text == LEAVE
    assert (line := call(desk)).write("I'm calling to sell you something.") == "We take no sales calls."
    assert line.until(events.CallEnded).reason == "goodbye"


def test_replies_need_no_documents(agent_with):
    assert agent_with(docs=None, settings={"replies": REPLIES}).ask("I think I smell gas").reply == LEAVE


@pytest.mark.parametrize(
    ("reply", "message"),
    [
        ({"when": [], "say": "Hi."}, r"replies\.0\.when"),
        ({"when": "Hi"}, r"replies\.0\.say is missing"),
        ({"when": "Hi", "say": "Hi.", "then": "wait"}, "'transfer' or 'hang_up'"),
        ({"when": "Hi", "say": "Hi.", "next": "transfer"}, "when, say, then"),
    ],
)
def test_a_wrong_reply_is_refused_by_name(reply, message):
    with pytest.raises(SettingError, match=message):
        Settings().updated({"replies": [reply]})
