"""Voice to voice beside a Pipecat pipeline with the same Whisper, chat model, search and Piper voice.

    python benchmarks/voice.py --data DATA --pipecat VENV --whisper FOLDER --server llama-server --gguf FILE

docs/reference/figures.md says how to set the peer up. One caller puts each recording to both, in turn.
"""

import json
import os
import subprocess
import threading
import time
from collections import Counter
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager
from http.server import BaseHTTPRequestHandler, HTTPServer
from pathlib import Path

from llama_server import add_llama_options, running_llama
from page import command_line, ms, publish

from halfbeat.documents.embedder import Embedder
from halfbeat.documents.index import Index
from halfbeat.documents.squad import Question
from halfbeat.evaluate.question_sets import question_set
from halfbeat.lab.bench.caller import Exchange, ask_aloud
from halfbeat.lab.bench.measures import progress, spread
from halfbeat.lab.bench.server_process import running_server
from halfbeat.lab.bench.stock_piper import StockPiper
from halfbeat.lab.bench.voice import verdict
from halfbeat.runtime.scheduler import Job, thread_count
from halfbeat.speech.synthesis.voice import Voice

SETTLE_SECONDS = 0.3  # For the side that has just been called to fall idle.


@contextmanager
def search_service(docs: Path, whole_passage: bool) -> Iterator[str]:
    """halfbeat's search over HTTP, since the two cannot share an environment."""
    index = Index(docs, Embedder())

    class Search(BaseHTTPRequestHandler):
        wbufsize = -1  # One write, so that no reply waits for an acknowledgement.

        def do_POST(self) -> None:
            question = self.rfile.read(int(self.headers["content-length"])).decode()
            hits = index.search(question, Job())
            self.send_response_only(200)
            self.send_header("content-type", "text/plain; charset=utf-8")
            self.end_headers()
            text = hits[0].source.passage.text if whole_passage else hits[0].piece.text
            self.wfile.write(text.encode())

    with HTTPServer(("127.0.0.1", 0), Search) as server:
        threading.Thread(target=server.serve_forever).start()
        try:
            yield f"http://127.0.0.1:{server.server_port}"
        finally:
            server.shutdown()


@contextmanager
def running_pipecat(environment: Path, **settings: object) -> Iterator[tuple[str, str]]:
    """Its address and version."""
    command = [environment / "bin/python", Path(__file__).with_name("voice_pipecat.py"), json.dumps(settings)]
    offline = os.environ | {"HF_HUB_OFFLINE": "1", "no_proxy": "*"}
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True, env=offline) as process:
        try:
            assert process.stdout
            if not (ready := process.stdout.readline().split()):
                raise SystemExit("Pipecat did not start. Its message is above.")
            yield f"127.0.0.1:{ready[0]}", ready[1]
        finally:
            process.terminate()


def is_heard_and_written(exchange: Exchange) -> bool:
    return exchange.answered and bool(exchange.stages) and exchange.model != "planner"


def row(name: str, exchanges: Sequence[Exchange], questions: Sequence[Question]) -> dict[str, object]:
    times = spread([exchange.voice_to_voice_ms for exchange in exchanges])
    verdicts = Counter(map(verdict, exchanges, questions))
    return {
        "": name,
        "P50": ms(times["p50_ms"]),
        "P95": ms(times["p95_ms"]),
        "Cut-ins": sum(exchange.cut_in for exchange in exchanges),
        **{kind.title(): verdicts[kind] for kind in ("right", "declined", "wrong", "failed")},
    }


def main() -> None:
    parser = command_line(__doc__)
    add_llama_options(parser)
    parser.add_argument("--pipecat", type=Path, required=True, metavar="VENV")
    parser.add_argument("--whisper", type=Path, required=True, help="whisper-base.en, for CTranslate2.")
    parser.add_argument(
        "--data", type=Path, help="Laid out as docs/reference/data.md says. Needed for SQuAD."
    )
    parser.add_argument("--questions", choices=["squad", "squad-tune", "handbook"], default="squad")
    parser.add_argument("--count", type=int, default=60)
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument(
        "--whole-passage", action="store_true", help="Give the peer more than the worker reads."
    )
    parser.add_argument("--details", type=Path, help="A file for every turn, as JSON.")
    options = parser.parse_args()

    asked = question_set(options.questions, options.data, options.count, options.seed)
    caller = StockPiper("en_US-john-medium", options.seed)
    recordings = [caller.audio(question.text) for question in asked.questions]
    with ExitStack() as stack:
        llama = stack.enter_context(running_llama(options.server, options.gguf))
        theirs, version = stack.enter_context(
            running_pipecat(
                options.pipecat,
                chat=str(llama.base_url.join("/v1")),
                search=stack.enter_context(search_service(asked.docs, options.whole_passage)),
                whisper=str(options.whisper),
                voice=str(Voice().piper.model_file),
                threads=thread_count(),
            )
        )
        ours = stack.enter_context(running_server(["--docs", str(asked.docs)])).address
        sides = {"halfbeat": ours, f"Pipecat {version}": theirs}
        exchanges: dict[str, list[Exchange]] = {name: [] for name in sides}
        warming = caller.audio("What is this about?")
        for recording in progress([warming, *recordings], "Asking"):
            for name, address in sides.items():
                exchange = ask_aloud(address, recording, is_enough=is_heard_and_written)
                exchanges[name] += [] if recording is warming else [exchange]
                time.sleep(SETTLE_SECONDS)
    if options.details:
        turns = {name: [each.as_json() for each in own] for name, own in exchanges.items()}
        options.details.write_text(json.dumps(turns))
    rows = [row(name, own, asked.questions) for name, own in exchanges.items()]
    publish("voice", rows, f"{len(recordings)} questions of the `{options.questions}` set.", options.write)


if __name__ == "__main__":
    main()
