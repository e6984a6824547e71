import json
import random
import re

import pytest
import typer
from bs4 import BeautifulSoup
from typer.testing import CliRunner

from halfbeat.cli.report import report
from halfbeat.routing.profile import Profile, Recall, Sample, Trial

TABLE = """model,context_tokens,token_f1,latency_ms,cost_usd
flat,1000,0.3,600,0.001
flat,11000,0.3,700,0.011
steep,1000,0.5,300,0.0002
steep,11000,0.5,2300,0.0022
slow,1000,0.4,1600,
slow,11000,0.4,4600,
"""


@pytest.fixture
def shown(tmp_path):
    """The terminal's text and the page, for a table or a profile."""

    def show(given, *options):
        if isinstance(given, str):
            (path := tmp_path / "profile.csv").write_text(given)
        else:
            given.save(path := tmp_path / "profile.json")
        (app := typer.Typer()).command()(report)
        arguments = [str(path), "--out", str(page := tmp_path / "report.html"), *options]
        result = CliRunner().invoke(app, arguments, catch_exceptions=False)
        return result.stdout, BeautifulSoup(page.read_text(), "html.parser")

    return show


def trial(model, tokens, ms, right=10, failed=0, **fields):
    noise = random.Random(f"{model}{tokens}")
    samples = (
        Sample(
            question=str(n),
            latency_ms=ms * noise.uniform(0.9, 1.1),
            f1=float(n < right),
            failure="timeout" * (n >= 20 - failed),
            **fields,
        )
        for n in range(20)
    )
    return Trial(model=model, context_tokens=tokens, samples=tuple(samples))


def test_crossings_and_budget_limits_are_told_apart_in_both_forms(shown):
    text, page = shown(TABLE)
    for sentence in (
        "steep: 0.200 ms a token.",
        "steep is quicker than flat below 2,579 tokens, and slower above.",
        "flat and slow never cross",
        "steep's median reaches it at 7,000 tokens.",
        "flat's median reaches it at 91,000 tokens (extrapolated).",
        "The rule goes by medians",
        "The cost of slow is unknown.",
    ):
        assert sentence in text
        assert sentence in page.get_text()
    assert re.search(r"0 to (6,999|7,000) tokens: steep; extrapolated below 1,000", text)
    assert "flat; nothing fits: this is the quickest; extrapolated" in text
    assert [one.get_text() for one in page.select("ol b")] == ["steep", "flat", "flat", "steep"]


def test_a_fitted_curve_is_never_told_against_the_measurements(shown):
    bumpy = "model,context_tokens,latency_ms\na,1000,800\na,4000,1800\na,8000,1100\n"
    text, page = shown(bumpy + "b,1000,1600\nb,4000,1700\nb,8000,1800\n", "--budget-ms", "1500")
    for words in (text, page.get_text()):
        assert "a's median was over it at 4,000 tokens (1,800 ms), and within it at 1,000 and 8,000" in words
        assert "a has no sure limit" in words
        assert "but measured over the budget at 4,000 tokens (1,800 ms)" in words
        assert "The measurements at 4,000 tokens show the opposite." in words
        assert "stays within" not in words


def test_one_model_s_p95_is_not_compared_with_another_s_median(shown):
    table = "model,context_tokens,latency_ms,p95_ms\nquick,1000,500,1200\nslow,1000,800,\n"
    text, page = shown(table, "--budget-ms", "1000", "--prefer", "speed")
    assert {one.get_text() for one in page.select("ol b")} == {"quick"}
    assert "There is no P95 for slow" in text


def test_of_many_models_only_changes_of_the_quickest_are_told(shown):
    lines = {f"m{n}": (500 + 10 * n, 2000 - n) for n in range(10)} | {
        "steep": (100, 1100),
        "flat": (300, 400),
    }
    rows = "".join(f"{name},1000,{near}\n{name},11000,{far}\n" for name, (near, far) in lines.items())
    text, page = shown("model,context_tokens,latency_ms\n" + rows)
    assert re.findall(r"\w+ is quicker than \w+|never cross", text) == ["steep is quicker than flat"]
    assert len(page.select("circle.crossing")) == 1


def test_marks_stand_where_the_axis_says(shown):
    plot = shown(TABLE, "--budget-ms", "2300")[1].select_one(".plot")
    mark = plot.find("title", string="steep: 2,300 ms at 11,000 tokens").find_parent("svg")
    ticks = {one.get_text(): float(one["y"].rstrip("%")) for one in plot.select("text.end:not(.budget)")}
    assert mark["y"] == plot.select_one("line.budget")["y1"]
    assert float(mark["y"].rstrip("%")) == pytest.approx(0.7 * ticks["2k"] + 0.3 * ticks["3k"], abs=0.02)
    assert plot.select("polyline.beyond") and len(plot.select("circle.crossing")) == 1


def test_samples_bring_intervals_noise_failures_and_what_was_read(shown):
    trials = [trial("picky", tokens, 200, right=11, read_tokens=180) for tokens in (0, 500, 4000)]
    trials += [
        trial("whole", 500, 300, prompt_tokens=450, cached_tokens=225),
        trial("whole", 4000, 900, failed=2),
    ]
    text, page = shown(Profile(trials=trials, recall=[Recall(context_tokens=500, found=17, asked=20)]))
    for sentence in (
        "F1 gap to whole is within noise",
        "picky reads only selected sentences: 180 tokens on average, of a prompt of 4,000.",
        "whole took 50% of its tokens from a cache",
        "whole failed 2 of 20 at 4,000 tokens (timeout: 2).",
        "A P95 from 20 samples is rough",
        "0.85",
        "never",
    ):
        assert sentence in text
        assert sentence in page.get_text()
    assert re.search(r"whole: 0\.1\d\d ms a token \(0\.1\d\d to 0\.\d+\)", text)


def test_names_stay_text_and_the_page_needs_nothing_else(shown):
    name = '<img src=x>"[/b]:smile:\x1b[2J'
    trials = [trial(name, tokens, 100, cost_usd=0.01) for tokens in (500, 900)]
    text, page = shown(Profile(dataset="</style><script>1</script>", trials=trials))
    assert "\x1b" not in text
    assert '<img src=x>"[/b]:smile:\\x1b[2J' in text
    assert page.select_one(".legend").get_text() == '<img src=x>"[/b]:smile:\\x1b[2J'
    assert not page.select("script, img, link, [src], [href], [style]")
    assert not re.search(r"url\(|@import", page.style.get_text())


@pytest.mark.parametrize(
    ("given", "said"),
    [
        ("model,context_tokens,latency_ms\nlone,1,5\n", "The quickest with no budget"),
        ("model,context_tokens,latency_ms,f1,cost\nfree,100,5,0,0\nfree,90000000,4,0,0\n", "stays within it"),
        (Profile(trials=[trial("down", 500, 100, failed=20)]), "No model answered"),
        (Profile(trials=[trial("instant", 500, 0), trial("down", 500, 9, failed=20)]), "one length only"),
    ],
)
def test_a_thin_profile_still_gets_a_report(shown, given, said):
    text, page = shown(given)
    assert said in text
    assert not re.search(r"\b(nan|inf|None)\b", f"{text}{page.body}")


def test_json_has_the_rule(shown):
    printed = json.loads(shown(TABLE, "--json", "--prefer", "speed")[0])
    assert [one["model"] for one in printed["ranges"]] == ["steep", "flat"]
