"""Whether `halfbeat test` gets the replies that typed calls to a running server get.

    python benchmarks/same_reply.py

The project has its call log on and seven mended answers. Each of 100 questions is a call of its own.
"""

import csv
import json
import subprocess
import sys
import tempfile
from pathlib import Path

from halfbeat.agent.new_project import write_project
from halfbeat.answers.mended_file import MendedAnswer, MendedFile
from halfbeat.lab.bench.answers.run import typed
from halfbeat.lab.bench.phone import dial
from halfbeat.lab.bench.server_process import running_server
from halfbeat.lab.questions.replies import labelled_answers
from halfbeat.lab.questions.sets import businesses

BUSINESS = "boat-hire"


def main(project: Path) -> None:
    business = next(each for each in businesses("tune") if each.name == BUSINESS)
    write_project(project)
    for each in (each for each in labelled_answers("tune") if each.business == BUSINESS):
        MendedFile(project / "answers.toml").save(MendedAnswer(question=each.question, answer=each.answer))
    with (tests := project / "tests.csv").open("w", encoding="utf-8", newline="") as file:
        rows = ((case.question, case.must[0][0] if case.must else "(declined)") for case in business.cases)
        csv.writer(file).writerows([("question", "answer"), *rows])
    options = ["--config", str(project / "halfbeat.toml"), "--docs", str(business.docs)]
    command = [sys.executable, "-m", "halfbeat", "test", str(tests), "--json", *options]
    results = json.loads(subprocess.run(command, stdout=subprocess.PIPE, check=False).stdout)["tests"]
    same = 0
    with running_server(options) as server:
        for result in results:
            with dial(server.address) as phone:
                live = typed(phone, result["question"]).reply
            same += live == result["reply"]
            if live != result["reply"]:
                print(f"{result['question']}\n  test: {result['reply']}\n  live: {live}")
    print(f"The same reply to {same} of {len(results)} questions.")


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as folder:
        main(Path(folder))
