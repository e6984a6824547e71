import pytest

from halfbeat.documents import tables
from halfbeat.documents.tables import read_rows, safe_cell
from halfbeat.errors import InputError

COLUMNS = {"item": ("product name",), "unit_price": ()}


@pytest.fixture
def read(tmp_path):
    def read(text, name="table.csv", required=COLUMNS):
        (path := tmp_path / name).write_bytes(text if isinstance(text, bytes) else text.encode())
        return read_rows(path, required)

    return read


@pytest.mark.parametrize(
    "text",
    [
        "item,unit_price\ntea,1250.5\nbun,2\n",
        "\ufeffITEM , Unit Price \r\ntea, 1250.5\r\n\r\n  \r\nbun,2\r\n,\r\n",
        "item,unit_price,note\ntea,1250.5,thé\nbun,2,£".encode("cp1252"),
        "item\tunit_price\r\ntea\t1250.5\r\nbun\t2".encode("utf-16"),
        "item,unit_price\rtea,1.2505E3\rbun,2",
        'Price list, spring\n\nunit-price,Product name,note,\n"1,250.5",tea,,\n2.0,bun,"a, b",\n',
        "sep=;\nitem;unit_price\ntea;1.250,5\nbun;2\n",
        "item\tunit_price\ntea\t1\u00a0250,5\nbun\t２\n",
        "```csv\nitem|unit_price\ntea|$1250.5\nitem|unit_price\nbun|2 usd\n```\n",
        '{"Item": "tea", "unitPrice": 1250.5}\n\n{"product_name": "bun", "unit_price": "2"}\n',
    ],
)
def test_a_table_reads_the_same_however_it_was_saved(read, text):
    rows = [(row.text("item"), row.number("unit_price", {"$": 1, "usd": 1})) for row in read(text)]
    assert rows == [("tea", 1250.5), ("bun", 2)]


def test_lines_are_counted_as_an_editor_shows_them(read):
    rows = read('Title\n\nitem,unit_price\n"two\nlines\u2028",1\n\nbun,x\n')
    assert [row.line for row in rows] == [4, 7]
    with pytest.raises(InputError, match="line 7, column unit_price: 'x' is not a number"):
        rows[1].number("unit_price")


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ('item,unit_price\n"tea,1\nbun,2\n', "line 2: a quote is not closed"),
        ("item,unit_price\ntea, green,1\nbun,2\n", "line 2: it has more cells"),
        ("item,unit_price\n,1\nbun,2\n", "line 2, column item: it is empty"),
        ('{"item": "tea"\n{"item": "bun", "unit_price": 2}', "line 1: it is not valid JSON"),
        ('{"unit_price": 1}\n{"item": "bun", "unit_price": 2}', "line 1: it has no 'item'"),
    ],
)
def test_a_bad_row_costs_only_itself(read, text, message):
    bad, good = read(text)
    with pytest.raises(InputError, match=message):
        bad.text("item")
    assert good.text("item") == "bun"


def test_a_number_that_reads_two_ways_is_refused_unless_the_file_shows_which(read):
    with pytest.raises(InputError, match=r"may be 1\.25 or 1250"):
        read("item;unit_price\ntea;1.250\n")[0].number("unit_price")
    assert read("item;unit_price\ntea;1.250\nbun;0,5\n")[0].number("unit_price") == 1250
    assert read("item;unit_price\ntea;1.250\nbun;0.5\n")[0].number("unit_price") == 1.25


@pytest.mark.parametrize("cell", ["inf", "1e999", "#DIV/0!", "about 3", "3 kg", "1.2.3", "."])
def test_what_is_not_a_number_is_never_read_as_one(read, cell):
    with pytest.raises(InputError, match="is not a number"):
        read(f"item,unit_price\ntea,{cell}\n")[0].optional_number("unit_price")


def test_a_single_column_keeps_its_commas_and_quotes(read):
    wanted = ["Tea, please; hot", '"Now" she said', "Bun"]
    assert [row.text("text") for row in read("\n".join(["text", *wanted]), required={"text": ()})] == wanted
    assert read('"Tea"\n', "lines.jsonl", {"text": ()})[0].text("text") == "Tea"


def test_columns_that_nobody_asked_for_are_kept(read):
    assert read("Export\nid;Note\n1;tea\n2;bun\n", required={})[0].cells == {"id": "1", "Note": "tea"}


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("item,cost\ntea,1\n", "no column named unit_price: line 1 has 'item, cost'"),
        ("item,Item,unit_price\na,b,1\n", "two columns are named item"),
        ("item,unit_price\n", "no rows"),
        ("", "no rows"),
        (b"\0\1\2", "holds binary data"),
    ],
)
def test_a_file_that_cannot_be_used_says_why(read, text, message):
    with pytest.raises(InputError, match=message):
        read(text)


def test_a_file_past_the_limit_is_refused(read, monkeypatch):
    monkeypatch.setattr(tables, "MOST_MEGABYTES", 0)
    with pytest.raises(InputError, match="over the limit"):
        read("item,unit_price\ntea,1\n")


def test_formulas_stay_text():
    cells = ["=1+1", " @SUM(A1)", "-2+3", "\tx", "tea", -2, "-2.50"]
    assert list(map(safe_cell, cells)) == ["'=1+1", "' @SUM(A1)", "'-2+3", "'\tx", "tea", -2, "-2.50"]


@pytest.mark.parametrize("last", ["Total,3", "GRAND TOTAL:,$3.00", "Sum,3\nAverage,1.5"])
def test_totals_under_a_table_are_skipped_aloud(read, caplog, last):
    rows = read(f"item,unit_price\nTotal,1\nbun,2\n{last}\n")
    assert [row.text("item") for row in rows] == ["Total", "bun"]
    assert "line 4, which sums up" in caplog.text


def test_a_last_row_that_only_starts_like_a_total_is_kept(read):
    assert len(read("item,unit_price,note\nbun,2,\nTotal,1,a yoghurt\n")) == 2


def test_columns_with_no_name_or_the_same_name_are_kept(read):
    (row,) = read("id,note,note,,\n1,a,b,c,\n", required={})
    assert row.cells == {"id": "1", "note": "a", "note (column 3)": "b", "(column 4)": "c"}


def test_a_cell_that_reads_like_a_columns_name_is_not_the_header(tmp_path):
    (path := tmp_path / "calls.csv").write_text("from,kind\nAna,email\nBo,text\nCy,call\n")
    assert [row.text("from") for row in read_rows(path, {}, {"text": ()})] == ["Ana", "Bo", "Cy"]


def test_pythons_nan_is_an_absent_value(read):
    assert read('{"item": "tea", "unit_price": NaN}')[0].as_written == {"item": "tea", "unit_price": None}
