import json

import pytest
import typer
from typer.testing import CliRunner

from halfbeat.cli.route import route
from halfbeat.errors import InputError
from halfbeat.routing.explain import choose_from
from halfbeat.routing.profile import load_profile

HEADER = "model,context_tokens,token_f1,latency_ms\n"
TABLE = HEADER + "quick,1000,0.3,200\nquick,9000,0.3,280\ngood,1000,0.6,400\ngood,9000,0.6,2000\n"


@pytest.fixture
def file(tmp_path):
    def file(text, name="profile.csv"):
        (tmp_path / name).write_text(text)
        return tmp_path / name

    return file


def run(*arguments):
    app = typer.Typer()
    app.command()(route)
    return CliRunner().invoke(app, list(map(str, arguments)), catch_exceptions=False).stdout


def test_a_saved_profile_reads_back(profile_of, tmp_path):
    profile = profile_of({"a": (lambda tokens: 100, 0.5)}, count=3)
    profile.save(tmp_path / "profile.json")
    assert load_profile(tmp_path / "profile.json") == profile


def test_a_spreadsheet_s_spelling_gives_the_same_trials(file):
    typed = "Results\nModel;Context length;F1;Latency (ms)\n"
    typed += "quick;1k;30;0,2 s\nQuick;9.000;30;280\ngood;1000;60;400 ms\ngood;9000;60,0;2.000\n"
    assert load_profile(file(typed, "typed.csv")).trials == load_profile(file(TABLE)).trials


@pytest.mark.parametrize("row", ["Total,20000,,2880", "Grand total:,20000,,2880", ",Average,0.45,720"])
def test_a_closing_row_of_totals_is_left_out(file, row):
    assert load_profile(file(TABLE + row, "summed.csv")).trials == load_profile(file(TABLE)).trials


def test_scores_on_two_scales_are_read_rightly_or_refused(file):
    rows = "a,1000,85,200\nb,1000,72,200\nc,1000,{},200\n"
    for written, meant in (("90%", 0.9), ("0.9%", 0.009), ("0", 0)):
        scores = [one.samples[0].f1 for one in load_profile(file(HEADER + rows.format(written))).trials]
        assert scores == pytest.approx([0.85, 0.72, meant])
    with pytest.raises(InputError, match=r"line 4, column token_f1: 0\.9 stands among .* Write 90,"):
        load_profile(file(HEADER + rows.format("0.9")))


def test_a_choice_that_a_measurement_belies_says_so(file):
    profile = load_profile(file(HEADER + "a,1000,1,800\na,4000,1,1800\na,8000,1,1100\n"))
    assert "measured at 1,800 ms at 4,000 tokens" in choose_from(profile, 4000, 1500).reason
    assert "measured" not in choose_from(profile, 1000, 1500).reason


def test_repeated_rows_are_samples_and_give_a_p95(file):
    rows = "".join(f"a,1000,0.5,{ms}\n" for ms in range(10, 210, 10))
    choice = choose_from(load_profile(file(HEADER + rows)), 1000, 500)
    assert choice.ranked[0].ms == 190
    assert "(P95)" in choice.reason


@pytest.mark.parametrize(
    ("row", "message"),
    [
        ("a,1000,0.5,-3", "line 6, column latency_ms"),
        ("a,1000,0.5,1767225600000", "line 6, column latency_ms: .* is above the limit of 1,000,000,000"),
        ("a,10.5,0.5,3", "line 6, column context_tokens"),
        ("Subtotal,20000,,2880\na,1000,0.5,3", "line 6, column model: 'Subtotal' is a summary"),
        ("a,1000,50,3", "line 6, column token_f1: 50 is above 1"),
    ],
)
def test_a_bad_row_is_named(file, row, message):
    with pytest.raises(InputError, match=message):
        load_profile(file(TABLE + row))


@pytest.mark.parametrize("column", ["p95_ms", "first_token_ms", "cost_usd"])
def test_a_huge_optional_figure_is_named(file, column):
    with pytest.raises(InputError, match=f"line 2, column {column}: 1e\\+12 is above the limit"):
        load_profile(file(f"model,context_tokens,latency_ms,{column}\na,1000,200,1e12\n"))


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ('{"version": 2, "trials": []}', "version 2"),
        ('{"version": 1, "trials": [{"model": "a", "context_tokens": 1, "samples": [{}]}]}', "0.latency_ms"),
        ("[]", "not a profile"),
        ('{"version": 1,', "not valid JSON"),
    ],
)
def test_a_bad_json_profile_is_refused(file, text, message):
    with pytest.raises(InputError, match=message):
        load_profile(file(text, "profile.json"))


def test_route_explains_over_models_that_are_not_configured(file):
    def explained(tokens, *more):
        return json.loads(run("--profile", file(TABLE), "--tokens", tokens, "--json", *more))

    assert explained(9000)["model"] == "good"
    assert explained(9000, "--prefer", "speed")["model"] == "quick"
    tight = explained(5000, "--budget-ms", 1000)
    assert tight["model"] == "quick"
    assert "median" in tight["reason"]
    assert "good would take 1,200 ms" in tight["reason"]
    assert "extrapolated" in explained(20_000)["reason"]
    hopeless = explained(5000, "--budget-ms", 50)
    assert (hopeless["model"], hopeless["fits"]) == ("quick", False)
    assert hopeless["reason"].startswith("Nothing fits 50 ms")


def test_route_works_before_any_benchmark():
    reason, _, _, first, second = run("--tokens", 3000, "--budget-ms", 1500).splitlines()
    assert "a guess" in reason
    assert first.startswith("worker")
    assert second.endswith("too slow")
