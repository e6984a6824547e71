"""A real server indexes some pages for the first time, and a price then changes, while another call listens.

python benchmarks/changed_price.py PAGES [PAGES ...]
"""

import argparse
import math
import threading
import time
from collections.abc import Callable
from pathlib import Path

import httpx2
from indexing import cold_copy
from page import ms, publish

from halfbeat.lab.bench.measures import spread
from halfbeat.lab.bench.phone import Arrival, Phone, dial
from halfbeat.lab.bench.server_process import running_server

QUESTION, PATIENCE_SECONDS = "How much is a ferry ticket?", 30
LEAST_GAP_SECONDS = 0.02  # A client's own buffer hides a shorter one.


def priced(dollars: int) -> str:
    return f"# Ferry\n\nA ferry ticket costs ${dollars} and can be bought on board or at the harbour office."


def reply(phone: Phone) -> list[Arrival]:
    phone.write(QUESTION)
    arrivals = []
    while arrival := phone.receive(time.monotonic() + PATIENCE_SECONDS):
        arrivals.append(arrival)
        if arrival.kind == "response.done":
            break
    phone.wait_for_speaker()
    return arrivals


def when_said(arrivals: list[Arrival], dollars: int) -> float:
    """When the reply became audible, or never if it has another price."""
    words = "".join(each.event["delta"] for each in arrivals if each.kind.endswith("transcript.delta"))
    return next((each.audible[0] for each in arrivals if each.audible and f"${dollars}" in words), math.inf)


def gaps_in(arrivals: list[Arrival]) -> int:
    gaps, played_until = 0, None
    for each in (each for each in arrivals if each.seconds):
        gaps += played_until is not None and each.at > played_until + LEAST_GAP_SECONDS
        played_until = max(played_until or 0, each.at) + each.seconds
    return gaps


def wait_for(condition: Callable[[], object], seconds: float, every: float) -> None:
    give_up = time.monotonic() + seconds
    while not condition() and time.monotonic() < give_up:
        time.sleep(every)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("pages", type=Path, nargs="+")
    parser.add_argument("--count", type=int, default=20, help="How many times the price changes.")
    parser.add_argument("--every", type=int, default=1, help="Take every Nth page.")
    options = parser.parse_args()
    replies, over, delays = list[list[Arrival]](), threading.Event(), list[float]()

    with cold_copy(options.pages, options.every) as (docs, cache):
        (file := docs / "ferry.md").write_text(priced(100), "utf-8")
        with (
            running_server(["--docs", str(docs)], cache, indexed=False) as server,
            httpx2.Client(base_url=f"http://{server.address}", trust_env=False, timeout=30) as web,
            dial(server.address) as listener,
        ):
            started = time.monotonic() - server.ready_seconds

            def listen() -> None:
                while not over.is_set():
                    replies.append(reply(listener))

            (listening := threading.Thread(target=listen)).start()
            try:
                wait_for(lambda: not server.documents()["indexing"], 3_600, 1)
                indexed = time.monotonic()
                wait_for(lambda: replies, PATIENCE_SECONDS, 0.1)
                first = len(replies)
                with dial(server.address) as asker:
                    for dollars in range(101, 101 + options.count):
                        file.write_text(priced(dollars), "utf-8")
                        saved, shown = time.monotonic(), f"${dollars}"
                        wait_for(
                            lambda shown=shown: shown in web.get("/v1/documents?file=ferry.md").text, 30, 0.05
                        )
                        delays.append((when_said(reply(asker), dollars) - saved) * 1000)
            finally:
                over.set()
                listening.join()
            pages = server.documents()["documents"]

    right = [when_said(each, 100) for each in replies[:first]]
    figures = {
        "Listening, from the start": f"{server.ready_seconds:.1f} s",
        "First right answer, from the start": f"{min(right) - started:.1f} s",
        "Indexed, from the start": f"{indexed - started:.1f} s",
        "Right replies while indexing": f"{sum(map(math.isfinite, right))} of {first}",
        "Gaps while indexing": sum(map(gaps_in, replies[:first])),
        "From saving a price to hearing it, P50 / P95": " / ".join(map(ms, spread(delays).values())),
        "Gaps after that": f"{sum(map(gaps_in, replies[first:]))} in {len(replies) - first} replies",
    }
    rows = [{"Measure": name, "Result": value} for name, value in figures.items()]
    publish("changed-price", rows, f"{pages} pages, {options.count} changes.", False)


if __name__ == "__main__":
    main()
