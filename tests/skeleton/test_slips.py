import pytest

from halfbeat import SkeletonError
from halfbeat.skeleton.parse import parse_skeleton


@pytest.mark.parametrize(
    ("text", "line", "cause"),
    [
        ('{"name": "[name]",\n"age": "[age"}', 2, "a bracket has no partner"),
        ('{"name": "[name]",\n"age": "age]"}', 2, "a bracket has no partner"),
        ('{"name": "[name]",\n"age": "{age}"}', 2, "square brackets"),
        ("<p>\n<a>[x]</a>\n<b>[y</b></p>", 3, "a bracket has no partner"),
        ('{"type": "object",\n"propertes": {"a": {"type": "string"}}}', 2, "Write properties"),
        ('{"type": "object", "properties": {"age": {}},\n"required": ["aeg"]}', 2, "Write age"),
        ('{"type": "object",\n"properties": {\n"a": {"type": "intger"}}}', 3, "no type 'intger'"),
        ("type: object\nproperties:\n  a:\n    type: intger", 4, "no type 'intger'"),
        ("NAME: [name]\nAGE:\nCITY: [city]", 2, "AGE has no slot"),
        ("AGE:\nNAME: [name]\nCITY: [city]", 1, "AGE has no slot"),
        ("NAME: [name]\nAGE:", 2, "AGE has no slot"),
        ("NAME: [name]\nAGE: number", 2, "AGE has no slot"),
    ],
)
def test_a_likely_slip_is_named_with_its_line(text, line, cause):
    with pytest.raises(SkeletonError, match=rf"line {line}\b.*{cause}"):
        parse_skeleton(text)


@pytest.mark.parametrize(
    "text",
    [
        "Fill in these details:\nName: [name]\nCity: [city]",
        "Billing:\nCity: [city]\n\nShipping:\nCity: [city]",
        "NAME: [name]\nSOURCE: web form\nCITY: [city]",
        '{"name": "[name]", "see": "the list [1]", "city": ""}',
    ],
)
def test_headings_and_fixed_text_are_no_slips(text):
    assert len(parse_skeleton(text).slots) == 2
