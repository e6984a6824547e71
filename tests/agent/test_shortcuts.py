"""The library's `fill`, `fill_in_detail` and `fill_rows`."""

import json
import pickle
from datetime import date

import pytest
from pydantic import BaseModel

import halfbeat
from halfbeat.lab.bench.stand_in import stand_in

CALL = "My name is Priya Raman and I live in Leeds."


class Caller(BaseModel):
    name: str
    city: str
    born: date | None = None


def test_a_class_gives_an_instance():
    caller = halfbeat.fill(Caller, f"{CALL} I was born on 3 March 1990.")
    assert caller == Caller(name="Priya Raman", city="Leeds", born=date(1990, 3, 3))


@pytest.mark.parametrize(
    ("skeleton", "filled"),
    [
        ("CITY: [the city]", "CITY: Leeds"),
        ("<call><city/></call>", "<call><city>Leeds</city></call>"),
        ({"type": "object", "properties": {"city": {"type": "string"}}}, {"city": "Leeds"}),
        (
            {"kind": "call", "home": {"city": "", "floor": 2}},
            {"kind": "call", "home": {"city": "Leeds", "floor": 2}},
        ),
    ],
)
def test_the_result_has_the_form_given(skeleton, filled):
    assert halfbeat.fill(skeleton, CALL) == filled


def test_paths_are_read(tmp_path):
    (skeleton := tmp_path / "form.yaml").write_text("City:")
    (page := tmp_path / "call.html").write_text(f"<p>{CALL.replace('Leeds', '<b>Leeds</b>')}</p>")
    assert halfbeat.fill(skeleton, page).strip() == "City: Leeds"


def test_half_an_emoji_spoils_nothing():
    assert halfbeat.fill(Caller, f"{CALL} \ud83d").city == "Leeds"


def test_a_missing_value_error_can_cross_between_processes():
    error = halfbeat.MissingValueError(["BORN"], {"CITY": "Leeds"})
    copy = pickle.loads(pickle.dumps(error))
    assert (copy.missing, copy.values, str(copy)) == (["BORN"], {"CITY": "Leeds"}, str(error))


def test_an_absent_required_value_is_raised_or_listed():
    skeleton = "CITY: [the city]\nBORN: [date, required]"
    with pytest.raises(halfbeat.MissingValueError) as raised:
        halfbeat.fill(skeleton, CALL)
    result = halfbeat.fill_in_detail(skeleton, CALL)
    assert raised.value.missing == result.missing == ["BORN"]
    assert raised.value.values == result.values == {"CITY": "Leeds", "BORN": None}
    assert result.filled_by["CITY"] == "worker" and 0 < result.confidences["CITY"] <= 1


def test_rows_are_returned_and_written(tmp_path):
    (rows := tmp_path / "calls.jsonl").write_text(f"{json.dumps({'id': 7, 'said': CALL})}\n{{oops\n")
    good, bad = records = halfbeat.fill_rows(Caller, rows, out := tmp_path / "out.jsonl", column="said")
    assert (good["row"]["id"], good["values"]["city"]) == (7, "Leeds")
    assert "line 2: it is not valid JSON" in bad["error"]
    assert [json.loads(line) for line in out.read_text().splitlines()] == records


def test_settings_are_a_mapping_or_a_file(tmp_path):
    with stand_in('{"name": "Ana", "city": "Porto", "born": null}') as endpoint:
        settings = {"endpoints": {"outside": {"base_url": endpoint.url}}}
        (file := tmp_path / "settings.json").write_text(json.dumps(settings))
        for given in (settings, file, str(file)):
            assert halfbeat.fill(Caller, CALL, model="outside", settings=given).city == "Porto"


@pytest.mark.parametrize(
    ("call", "skeleton", "given", "cause"),
    [
        ("fill", Caller, None, "There is no input"),
        ("fill", Caller, " ", "The input is empty"),
        ("fill", Caller, b"Priya", "text or a Path, not bytes"),
        ("fill", Caller, "word " * 40_001, "200,000 characters"),
        ("fill", "forms/call.txt", CALL, r"give Path\('forms/call.txt'\)"),
        ("fill_rows", Caller, [CALL], "a JSONL or CSV file, not list"),
    ],
    ids=lambda value: str(value)[:20],
)
def test_bad_input_names_its_cause(call, skeleton, given, cause):
    with pytest.raises(halfbeat.InputError, match=cause):
        getattr(halfbeat, call)(skeleton, given)
