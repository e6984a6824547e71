import json

import pytest

from halfbeat.errors import InputError
from halfbeat.lab.bench.fill.labelled import labelled_cases

SCHEMA = {
    "type": "object",
    "properties": {
        "name": {"type": "string"},
        "due_date": {"type": "string", "format": "date"},
        "total": {"type": "number"},
        "tags": {"type": "array", "items": {"type": "integer"}},
    },
    "required": ["name"],
}
LABELS = {"name": "Ana", "due_date": "2025-03-14", "total": 1234.5, "tags": [1, 2]}
HEADER = "input,name,due_date,total,tags\n"


@pytest.fixture
def read(tmp_path):
    def read(text, schema=SCHEMA):
        (tmp_path / "labels").write_bytes(text.encode())
        (tmp_path / "skeleton.json").write_text(json.dumps(schema))
        return labelled_cases(tmp_path / "labels", schema and tmp_path / "skeleton.json")

    return read


@pytest.mark.parametrize(
    "text",
    [
        HEADER + 'Pay up,Ana,2025-03-14,1234.5,"[1, 2]"\n',
        "\ufeffLabels\r\n\r\nText;Name;Due Date;TOTAL;Tags\r\n"
        "Pay up;Ana;14 March 2025;1.234,50 €;1, 2\r\n;;;;\r\n",
        HEADER + 'Pay up,Ana,2025-03-14,1234.5,"1, 2"\nTotal,,,1234.5,\n',
        json.dumps({"input": "Pay up", **LABELS}),
        json.dumps({"input": "Pay up", "values": LABELS}),
    ],
)
def test_every_layout_gives_the_same_case(read, text):
    assert [(case.text, case.wanted) for case in read(text)] == [("Pay up", LABELS)]


def test_a_row_may_bring_its_own_skeleton(read):
    (case,) = read(json.dumps({"input": "Ana", "skeleton": SCHEMA, "values": {"Name": "Ana"}}), None)
    assert case.wanted == dict.fromkeys(LABELS) | {"name": "Ana"}


@pytest.mark.parametrize(("other", "wanted"), [("25/03/2025", "2025-02-01"), ("03/25/2025", "2025-01-02")])
def test_a_date_follows_the_order_of_its_column(read, other, wanted):
    cases = read(f"{HEADER}Hi,Ana,01/02/2025,,\nHo,Bo,{other},,\n")
    assert [case.wanted["due_date"] for case in cases] == [wanted, "2025-03-25"]


def test_an_empty_cell_is_an_absent_value(read):
    assert read(HEADER + "Hello,,N/A,,[]\n")[0].wanted == dict.fromkeys(LABELS) | {"tags": []}


def test_slots_may_have_the_names_of_the_formats_own_columns(read):
    schema = {"type": "object", "properties": {name: {"type": "integer"} for name in ("text", "values")}}
    assert read("input,text,values\nHi,1,2\n", schema)[0].wanted == {"text": 1, "values": 2}


def test_free_text_without_a_label_is_not_judged(read):
    properties = {"name": {"type": "string"}, "reply": {"type": "string", "x-written": True}}
    (case,) = read("input,name\nI am Ana,Ana\n", {"type": "object", "properties": properties})
    assert case.wanted == {"name": "Ana"}


@pytest.mark.parametrize(
    ("text", "schema", "message"),
    [
        (HEADER + "Hi,Ana,01/02/2025,,\n", SCHEMA, "line 2, column due_date: '01/02/2025'.*2025-03-14"),
        (HEADER + "Hi,Ana,,lots,\n", SCHEMA, "line 2, column total"),
        (HEADER + 'Hi,Ana,,,"[1, ""x""]"\n', SCHEMA, "line 2, column tags"),
        (HEADER + 'Hi,Ana,,,"1, x"\n', SCHEMA, "line 2, column tags"),
        ("input,name,due,total,tags\nHi,Ana,,,\n", SCHEMA, "no column named due_date"),
        (HEADER + "Hi,Ana,,,\n", None, "--skeleton"),
        ('{"input": "Hi", "values": {"nmae": "Ana"}}', SCHEMA, "no slot 'nmae'"),
        ('{"input": "Hi", "values": {}}\n{"input": "Hi"}', SCHEMA, "line 2, column values"),
        ('{"input": "Hi", "values": {}}\n{"input": ', SCHEMA, "line 2: it is not valid JSON"),
        (
            '{"input": "Hi", "values": {}, "skeleton": {"properties": {"a": {"not": {"const": 1}}}}}',
            None,
            "line 1",
        ),
    ],
)
def test_a_bad_label_is_named(read, text, schema, message):
    with pytest.raises(InputError, match=message):
        read(text, schema)
