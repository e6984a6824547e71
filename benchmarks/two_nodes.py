"""Twilio calls to Ray Serve on two nodes, with a call log in PostgreSQL and live documents. One node is lost.

python benchmarks/two_nodes.py      # On Linux, as root. It exits with 1 if a row falls short.
"""

import os
import subprocess
import sys
import tempfile
import time
from collections import Counter
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any

import httpx2
import tomlkit
import yaml
from namespaces import HEAD, NODE, SecondMachine, attempts_to_leave, move_to_head
from page import command_line, publish
from prometheus_client.parser import text_string_to_metric_families

from halfbeat.lab.bench.call_log.postgres import running_postgres
from halfbeat.lab.bench.stock_piper import StockPiper

ROOT = Path(__file__).parents[1]
sys.path.append(str(ROOT / "tests"))
from mock_twilio import PUBLIC_URL, TOKEN, MockCall, MockTwilio, mock_twilio  # noqa: E402

SEATS, PATIENCE_SECONDS = 2, 900  # Seats are for each node.
KEY, DESK, FORWARD_TO = "only-inside-the-namespaces", "+15555550100", "+15555550111"
# As the manual advises.
RAY_SETTINGS = {
    "RAY_worker_niceness": "0",
    "RAY_health_check_period_ms": "1000",
    "RAY_health_check_timeout_ms": "3000",
    "RAY_health_check_failure_threshold": "3",
}
LOCKER, PARKING = "How much is a locker?", "How much is parking?"
PRICES = """# Prices

A day pass costs $28 and can be bought at the front desk.

A locker costs ${locker} a month.

Parking costs $12 a day.
"""
APOLOGY = "Nobody is answering."
Row = tuple[str, int, int]  # What was tried, how often it went right, and out of how many.


def until(condition: Callable[[], object]) -> bool:
    give_up = time.monotonic() + PATIENCE_SECONDS
    while not condition():
        if time.monotonic() > give_up:
            return False
        time.sleep(2)
    return True


def ray_start(address: str, *more: str) -> list[str]:
    """With one core, a node has room for one replica."""
    own = [address, "--num-cpus=1", f"--object-store-memory={2**27}"]
    return [sys.executable, str(ROOT / "benchmarks" / "quiet_ray.py"), *own, *more]


class TwoNodes:
    def __init__(self, folder: Path, database: str, api_url: str) -> None:
        self._folder, self._logs = folder, folder / "node"
        self.web = httpx2.Client(
            base_url=f"http://{HEAD}:8000",
            headers={"Authorization": f"Bearer {KEY}"},
            timeout=PATIENCE_SECONDS,
            trust_env=False,
        )
        (folder / "documents").mkdir()
        self.set_lockers_price(15)
        settings = {
            "server": {"max_calls": SEATS, "log_requests": False},
            "call": {"greeting": "Hello.", "handoff": "Hold on.", "announcement": ""},
            "phrases": {"no_answer": APOLOGY},
            "turn_detection": {"idle_timeout_ms": 600_000},
            "call_log": {"url": database},
            "twilio": {"public_url": PUBLIC_URL, "api_url": api_url, "forward_to": FORWARD_TO},
            "transfers": [{"to": DESK}],
        }
        (config := folder / "halfbeat.toml").write_text(tomlkit.dumps(settings), "utf-8")
        example = yaml.safe_load((ROOT / "examples" / "ray-serve.yaml").read_text("utf-8"))
        example["applications"][0]["args"] |= {
            "cores": 1,
            "docs": f"{folder}/documents",
            "config": f"{config}",
        }
        (deployment := folder / "serve.yaml").write_text(yaml.safe_dump(example), "utf-8")
        head = ray_start(HEAD, "--head", "--include-dashboard=false", f"--temp-dir={folder}/ray")
        subprocess.run(head, check=True, stdout=sys.stderr)
        self.node = SecondMachine(ray_start(NODE, f"--address={HEAD}:6379"), folder / "ray", self._logs)
        serve = [sys.executable, "-c", "from ray.serve.scripts import cli; cli()", "run"]
        subprocess.Popen([*serve, f"--address={HEAD}:6379", deployment], stdout=sys.stderr)

    def set_lockers_price(self, dollars: int) -> None:
        (self._folder / "documents" / "prices.md").write_text(PRICES.format(locker=dollars), "utf-8")

    def by_replica(self, metric: str) -> Counter[str]:
        try:
            answer = self.web.get("/metrics")
        except httpx2.TransportError:  # It is still starting.
            return Counter()
        text = "" if answer.status_code == 404 else answer.raise_for_status().text  # 404: not deployed yet.
        samples = (sample for family in text_string_to_metric_families(text) for sample in family.samples)
        wanted = (each for each in samples if each.name == metric and each.labels.get("kind") == "calls")
        return Counter({each.labels["replica"]: int(each.value) for each in wanted})

    def is_on_node(self, replica: str) -> bool:
        return any(self._logs.glob(f"session_[0-9]*/logs/serve/replica_*_{replica}.log"))

    def is_whole(self) -> bool:
        return sorted(map(self.is_on_node, self.by_replica("halfbeat_capacity"))) == [False, True]

    def has_calls(self, count: int) -> bool:
        return self.by_replica("halfbeat_admitted").total() == count

    def logged(self, call: MockCall) -> list[dict[str, Any]]:
        found = self._from_log("/v1/calls", caller=call.caller)["data"]
        return [self._from_log(f"/v1/calls/{each['id']}") for each in found]

    def _from_log(self, path: str, **query: str) -> Any:
        """On a busy machine the database may keep a replica waiting, which then answers 503."""
        give_up = time.monotonic() + PATIENCE_SECONDS
        while (answer := self.web.get(path, params=query)).status_code == 503 and time.monotonic() < give_up:
            time.sleep(2)
        return answer.raise_for_status().json()

    def said(self, call: MockCall) -> list[str]:
        turns = (turn for each in self.logged(call) for turn in each["data"])
        return [turn["said"] for turn in turns if turn["ending"] and turn["said"]]


class Callers:
    def __init__(self, cluster: TwoNodes, twilio: MockTwilio) -> None:
        self._cluster, self._twilio = cluster, twilio
        voice = StockPiper("en_US-john-medium", seed=1)
        self.speech = {question: voice.audio(question) for question in (LOCKER, PARKING)}

    def dial(self, count: int) -> list[MockCall]:
        """All at once, each from a number of its own. Those who are answered."""
        calls = [self._twilio.call(f"+1555555{1000 + len(self._twilio.calls)}") for _ in range(count)]
        until(lambda: all(call.heard or call.dialled for call in calls))
        for call in calls:
            if not call.heard:
                call.hang_up()
        return [call for call in calls if call.heard]

    def told(self, calls: list[MockCall], question: str, dollars: int) -> int:
        """How many ask aloud, hear a reply, and have that price in the log."""
        until(lambda: all(map(self._cluster.said, calls)))  # The greeting is over.
        before = {call: len(self._cluster.said(call)) for call in calls}
        for call in calls:
            call.take_heard()
            call.say(self.speech[question])
        right = 0
        for call in calls:
            until(lambda call=call: self._cluster.said(call)[before[call] :])
            said = " ".join(self._cluster.said(call)[before[call] :])
            print(f"{call.caller} was told: {said}", file=sys.stderr)
            right += f"${dollars}" in said and bool(call.heard)
        return right


def is_forwarded(call: MockCall) -> bool:
    return bool(call.dialled) and call.dialled[-1][0].text == FORWARD_TO


def trials(cluster: TwoNodes, callers: Callers, bursts: int) -> Iterator[Row]:
    seats, answered, refused = 2 * SEATS, 0, 0
    for _ in range(bursts):
        answered += len(calls := callers.dial(seats))
        refused += not (extra := callers.dial(1))
        for call in calls + extra:
            call.hang_up()
        until(lambda: all(each["ending"] for call in calls for each in cluster.logged(call)))
        until(lambda: cluster.has_calls(0))
    yield f"Callers answered, when {seats} ring at once for {seats} seats", answered, bursts * seats
    yield "One more caller is forwarded", refused, bursts

    on_head, on_node = list[MockCall](), list[MockCall]()
    for count in range(seats):
        before, [call] = cluster.by_replica("halfbeat_admitted"), callers.dial(1)
        until(lambda count=count: cluster.has_calls(count + 1))
        [replica] = cluster.by_replica("halfbeat_admitted") - before
        (on_node if cluster.is_on_node(replica) else on_head).append(call)
    yield "Nodes that take half of the calls", (len(on_head), len(on_node)).count(SEATS), 2

    calls = on_head + on_node
    cluster.set_lockers_price(31)
    until(lambda: all("$31" in cluster.web.get("/v1/documents?file=prices.md").text for _ in range(8)))
    for call in calls:
        call.press("0#")
        call.dial_goes("no-answer")
    until(lambda: all(call.streams == 2 and APOLOGY in " ".join(cluster.said(call)) for call in calls))
    returned = sum(call.streams == 2 and len(cluster.logged(call)) == 1 for call in calls)
    yield "Unanswered transfers that come back to their conversation", returned, seats
    yield (
        "Calls on both nodes are told a price that has just been saved",
        callers.told(calls, LOCKER, 31),
        seats,
    )

    on_node[0].take_heard()
    on_node[0].say(callers.speech[PARKING])
    until(lambda: on_node[0].heard)
    attempts, lost_at = attempts_to_leave(cluster.node.pid), time.monotonic()
    cluster.node.lose_power()
    on_head.pop().hang_up()
    until(lambda: sum(bool(each["ending"]) for call in calls for each in cluster.logged(call)))
    on_head += (new := callers.dial(1))
    yield "The node loses power in mid-reply: a new caller gets the head's free seat", len(new), 1
    until(lambda: all(map(is_forwarded, on_node)))
    print(f"The lost calls were forwarded within {time.monotonic() - lost_at:.0f} s.", file=sys.stderr)
    yield "The node's calls end, and are forwarded", sum(map(is_forwarded, on_node)), SEATS
    yield "The head's calls go on, and are told a price", callers.told(on_head, PARKING, 12), SEATS
    for call in on_head:
        call.hang_up()

    until(lambda: all(cluster.logged(call)[0]["ending"] for call in on_node))
    kept = [each for call in on_node for each in cluster.logged(call) if "$31" in str(each["data"])]
    yield (
        "Lost calls that the log shows as lost, with their turns",
        sum(each["ending"] == "lost" for each in kept),
        SEATS,
    )
    yield "Namespaces that never looked for a way out", (attempts, attempts_to_leave(1)).count(0), 2


def main() -> None:
    parser = command_line(__doc__)
    parser.add_argument("--bursts", type=int, default=2, help="How often callers ring at once.")
    options = parser.parse_args()
    move_to_head()
    os.environ |= {"HALFBEAT_API_KEY": KEY, "TWILIO_AUTH_TOKEN": TOKEN, "RAY_USAGE_STATS_ENABLED": "0"}
    os.environ |= {"HF_HUB_OFFLINE": "1", "no_proxy": "*", **RAY_SETTINGS}
    with (
        tempfile.TemporaryDirectory(ignore_cleanup_errors=True) as folder,
        running_postgres(HEAD) as postgres,
        mock_twilio(HEAD) as twilio,
    ):
        twilio.server, cluster = f"{HEAD}:8000", TwoNodes(Path(folder), postgres.url, twilio.api_url)
        callers, rows = Callers(cluster, twilio), list[Row]()
        if not until(cluster.is_whole):
            raise SystemExit("The replicas did not start. Run `halfbeat demo` once, to fetch the models.")
        for row in trials(cluster, callers, options.bursts):
            print(*row, file=sys.stderr)
            rows.append(row)
    table = [{"Trial": name, "Result": f"{right} of {count}"} for name, right, count in rows]
    publish("two-nodes", table, f"Each node has one replica with {SEATS} seats.", options.write)
    sys.exit(any(right != count for _, right, count in rows))


if __name__ == "__main__":
    main()
