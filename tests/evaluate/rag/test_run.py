import csv
import json
from itertools import islice

import pytest
import typer
from typer.testing import CliRunner

from halfbeat.cli.bench_rag import rag
from halfbeat.errors import EndpointError, HalfbeatError
from halfbeat.evaluate.rag.material import material
from halfbeat.evaluate.rag.prompts import filled, messages
from halfbeat.evaluate.rag.run import RagBenchmark, parse_lengths
from halfbeat.lab.bench.stand_in import Failure, Raw, Stall, stand_in
from halfbeat.models.interface import Usage
from halfbeat.models.selection import split_question
from halfbeat.routing.prices import tariff
from halfbeat.routing.profile import load_profile
from halfbeat.settings import Settings

ASKED = material(count=3)
PRICE = {"input": 2, "output": 10}


def reader(received):
    """Right if the passages hold the answer."""
    passages, _, question = received.prompt.rpartition("Question: ")
    answers = next((one.answers for one in ASKED.questions if one.text == question), ())
    return next((answer for answer in answers if answer.lower() in passages.lower()), "=No idea")


@pytest.fixture
def remote():
    with stand_in(reader) as server:
        yield server


@pytest.fixture
def new_run(remote, tmp_path):
    def new(models=("a", "b"), lengths=(300, 900), asked=ASKED, endpoint=(), **options):
        endpoints = {name: {"base_url": remote.url, "price": PRICE, **dict(endpoint)} for name in "ab"}
        settings = Settings().updated({"endpoints": endpoints})
        return RagBenchmark(settings, asked, models, lengths, tmp_path / "journal.jsonl", **options)

    return new


def finished(run):
    list(run.measure())
    return {(trial.model, trial.context_tokens): trial.samples for trial in run.profile().trials}


def test_models_are_interleaved_on_new_prompts_and_scored_and_priced(new_run, remote):
    trials = finished(run := new_run())
    warm_ups, calls = remote.requests[:2], remote.requests[2:]
    assert {one.body["model"] for one in warm_ups} == {one.body["model"] for one in calls[:6]} == {"a", "b"}
    assert len({one.prompt[:8] for one in calls}) == len(calls) == 18
    assert [(one.f1, one.exact) for one in trials["a", 900]] == [(1, 1)] * 3
    assert [(one.f1, one.exact) for one in trials["a", 0]] == [(0, 0)] * 3
    assert [(one.context_tokens, one.found) for one in run.profile().recall] == [(300, 3), (900, 3)]
    for one in trials["b", 900]:
        assert one.prompt_tokens == pytest.approx(900, abs=5)
        assert one.cost_usd == pytest.approx((2 * one.prompt_tokens + 10 * one.completion_tokens) / 1e6)
        assert one.first_token_ms <= one.latency_ms


def test_a_selecting_variant_reads_less_and_has_no_window(new_run):
    trials = finished(run := new_run(["a", "a+selection"], [3000], endpoint={"window": 1000}))
    assert {one.failure for one in trials["a", 3000]} == {"past its window"}
    assert all(not one.failure and one.read_tokens < 400 for one in trials["a+selection", 3000])
    assert run.profile().windows == {"a": 1000}


def test_short_documents_are_said_to_repeat(new_run):
    assert "repeat" in new_run(lengths=[21_161]).preview()[0][0]
    assert "repeat" not in new_run().preview()[0][0]
    passages = filled(["The answer.", "Something else."], "What?", 21_161)
    assert passages.count("The answer.") == 1
    assert sum(len(one.text) for one in messages(passages, "What?")) / 4 == pytest.approx(21_161, abs=5)


def test_the_question_can_be_told_from_the_passages_and_stands_alone_in_the_control():
    assert split_question(messages("Question: Who? It was Ann.", "When is it"))[1] == "When is it"
    assert messages(filled(["A passage."], "When?", 0), "When?")[-1].text == "Question: When?"


def test_an_interrupted_run_resumes_without_asking_twice(new_run, remote):
    first = new_run()
    list(islice(first.measure(), 7))
    with first.journal.path.open("a") as journal:
        journal.write('[[1, 300, "a"], {"lat')
    second = new_run()
    assert len(second.pending) == 11
    finished(second)
    assert len(remote.requests) == 18 + 2 * 2  # Each sitting warms both models.
    repriced = finished(new_run(endpoint={"price": {"input": 0, "output": 0}}))
    assert len(remote.requests) == 22
    assert {one.cost_usd for one in repriced["a", 300]} == {0}


@pytest.mark.parametrize(
    ("change", "named"),
    [
        ({"lengths": [300]}, "lengths"),
        ({"endpoint": {"model": "larger"}}, "models"),
        ({"asked": material(count=3, seed=1)}, "questions"),
    ],
)
def test_a_journal_is_not_mixed_with_other_settings(new_run, change, named):
    next((first := new_run()).measure())
    kept = first.journal.path.read_bytes()
    with pytest.raises(HalfbeatError, match=f"other settings: {named}"):
        new_run(**change)
    fresh = new_run(**change, fresh=True)
    assert first.journal.path.read_bytes() == kept
    next(fresh.measure())
    assert len(new_run(**change).journal.outcomes) == 1


@pytest.mark.parametrize(
    ("text", "said"), [('{"version": 2}\n', "version 2"), ("notes\n", "damaged at line 1")]
)
def test_a_strange_journal_is_refused(new_run, tmp_path, text, said):
    (tmp_path / "journal.jsonl").write_text(text)
    with pytest.raises(HalfbeatError, match=said):
        new_run()


@pytest.mark.parametrize(("outcome", "kind"), [(Failure(500), "HTTP 500"), (Stall(), "timeout")])
def test_failures_are_counted(new_run, remote, outcome, kind):
    remote.reply = outcome
    trials = finished(new_run(["a"], [300], material(count=1), timeout_s=0.5 if kind == "timeout" else 60))
    assert [(one.failure, one.f1, one.cost_usd) for one in trials["a", 300]] == [(kind, 0, None)]


def test_a_refused_key_stops_the_run_and_is_no_sample(new_run, remote):
    next(calls := (run := new_run()).measure())
    remote.reply = Failure(401)
    with pytest.raises(EndpointError, match="key"):
        next(calls)
    assert len(run.journal.outcomes) == 1


def test_without_usage_or_an_answer_cost_and_first_token_are_unknown(new_run, remote):
    thinking = {"choices": [{"delta": {"reasoning_content": "Hm.", "content": "\n"}}]}
    remote.reply = Raw([thinking, "data: [DONE]\n\n"])
    assert {(one.cost_usd, one.first_token_ms) for one in finished(new_run(["a"]))["a", 300]} == {
        (None, None)
    }


def test_prices_are_published_configured_hourly_or_unknown():
    here = {"base_url": "http://127.0.0.1:1/v1"}
    endpoints = {"listed": here | {"model": "gpt-5-nano"}, "gpt-5-nano": here | {"price": PRICE}, "own": here}
    settings = Settings().updated({"endpoints": endpoints, "routing": {"local_dollars_per_hour": 3.6}})
    usage = Usage(prompt_tokens=1000, completion_tokens=100, cached_tokens=200)
    dollars = [tariff(settings, name).dollars(usage, 500) for name in [*endpoints, "worker"]]
    assert dollars == pytest.approx([(800 * 0.05 + 200 * 0.005 + 100 * 0.4) / 1e6, 0.003, None, 0.0005])


def test_lengths_are_read_as_typed():
    assert parse_lengths(["2k, 500", "500"], long=True) == [500, 2000, 3375, 21161]
    for bad in ("1,000", "21,161", "-5", "many"):
        with pytest.raises(HalfbeatError, match="thousands mark"):
            parse_lengths([bad])


def test_the_command_asks_before_paying_and_keeps_keys_and_formulas_out(remote, tmp_path):
    endpoint = {"base_url": remote.url, "price": PRICE, "api_key_env": "RAG_KEY"}
    (config := tmp_path / "config.json").write_text(json.dumps({"endpoints": {"a": endpoint}}))
    (app := typer.Typer()).command()(rag)
    out, runner = tmp_path / "out", CliRunner(env={"RAG_KEY": "not-a-real-key"})
    options = ["--config", str(config), "--model", "a", "--count", "3", "--out", str(out), "--json"]

    declined = runner.invoke(app, options, input="")
    assert "12 calls at its configured price, about 12,930 tokens and $0.0295" in declined.stderr
    assert "--yes" in str(declined.exception)
    assert not remote.requests

    printed = json.loads(runner.invoke(app, options, input="y\n").stdout)
    assert [one["context_tokens"] for one in printed["summaries"]] == [0, 250, 1000, 3000]
    assert load_profile(out / "profile.json").models == ["a"]
    assert "Latency against context" in (out / "report.html").read_text()
    rows = csv.DictReader((out / "answers.csv").read_text(encoding="utf-8-sig").splitlines())
    assert next(rows)["reply"] == "'=No idea"
    assert not any("not-a-real-key" in file.read_text() for file in out.iterdir())
    assert runner.invoke(app, options).exit_code == 0  # Nothing is left to pay for.


def test_the_worker_answers_from_a_small_part_of_a_long_prompt(new_run):
    trials = finished(new_run(["worker"], [3375]))
    assert sum(one.f1 for one in trials["worker", 3375]) > 1.5
    assert all(one.read_tokens < 800 and one.cost_usd > 0 for one in trials["worker", 3375])
    assert not any(one.failure or one.f1 for one in trials["worker", 0])


@pytest.fixture
def own_files(remote, tmp_path, monkeypatch):
    """Runs the command in a folder that holds the user's documents and questions."""
    monkeypatch.chdir(tmp_path)
    (tmp_path / "halfbeat.toml").write_text(f'endpoints.a.base_url = "{remote.url}"')
    (tmp_path / "shop.md").write_text("The shop opens at nine.")
    (tmp_path / "answers.csv").write_text("question,answer\nWhen does the shop open?,nine\n")
    (app := typer.Typer()).command()(rag)
    options = ["--docs", ".", "--questions", "answers.csv", "--model", "a", "--lengths", "200", "--yes"]
    return lambda *more: CliRunner().invoke(app, [*options, *more])


def test_a_report_written_among_the_documents_is_not_one_of_them(own_files, remote):
    assert own_files().exit_code == own_files("--budget-ms", "600").exit_code == 0
    assert len(remote.requests) == 3


def test_the_users_files_are_not_replaced(own_files, tmp_path):
    (notes := tmp_path / "notes.json").write_text("Mine")
    assert "replace the questions" in str(own_files("--out", ".", "--fresh").exception)
    assert "notes.json exists" in str(own_files("--out", "notes.json").exception)
    assert notes.read_text() == "Mine"
    assert own_files("--out", "notes.json", "--fresh").exit_code == 0
    assert load_profile(notes).models == ["a"]
