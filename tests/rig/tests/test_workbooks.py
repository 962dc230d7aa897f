"""Workbooks, as openpyxl writes and reads them."""

import datetime as dt
import json
import zipfile
from decimal import Decimal

import openpyxl
import pytest
from openpyxl.utils.datetime import CALENDAR_MAC_1904

SOURCE = {"source": {"file": "in.xlsx"}}


def book_of(*rows):
    book = openpyxl.Workbook()
    for row in rows:
        book.active.append(row)
    return book


@pytest.mark.parametrize("how", ["usual", "from 1904", "ISO dates"])
def test_cells_keep_their_types(folder, how):
    day, moment = dt.date(2024, 3, 9), dt.datetime(2024, 3, 9, 23, 59, 59, 999_000)
    book = book_of(
        ["Orders"],
        [],
        ["zip", "n", 2024, "day", "at", "time", "span", "ok", "mixed"],
        ["123", 1, 0.1, day, moment, dt.time(8, 5), dt.timedelta(hours=26), True, 7],
        [" "],
        ['a\n"b",', 1234567890123456, 2, None, day, None, None, False, "x"],
    )
    book.iso_dates = how == "ISO dates"
    book.epoch = CALENDAR_MAC_1904 if how == "from 1904" else book.epoch
    book.save(folder / "in.xlsx")

    first, second = (list(row.values()) for row in folder.rows(SOURCE))

    times = ["2024-03-09", "2024-03-09T23:59:59.999Z", "08:05:00", "PT26H"]
    assert first == ["123", 1, Decimal("0.1"), *times, True, "7"]
    midnight = "2024-03-09T00:00:00Z"
    assert second == ['a\n"b",', 1234567890123456, 2, None, midnight, None, None, False, "x"]


def test_settings_are_for_text_and_leave_numbers_alone(folder):
    book = book_of(["n", "day"], [1.234, dt.date(2024, 3, 9)], ["1.234,5", "10.03.2024"], ["#N/A"])
    book.save(folder / "in.xlsx")
    file = {"path": "in.xlsx", "decimal": ",", "date_format": "dd.MM.yyyy", "null_values": "#N/A"}

    assert folder.rows({"source": {"file": file, "fields": ["n:Numeric", "day:Date"]}}) == [
        {"n": Decimal("1.234"), "day": "2024-03-09"},
        {"n": Decimal("1234.5"), "day": "2024-03-10"},
        {"n": None, "day": None},
    ]


def test_a_cell_without_a_sure_value_rejects_its_row(folder):
    rows = [["id", "day"], ["a\nb"], ["#DIV/0!"], ["=1+1"], [110101199003070011], [1, "x"]]
    book_of(*rows, [2, None, "note"]).save(folder / "in.xlsx")
    source = {"file": "in.xlsx", "fields": ["id:Text", "day:Date"]}
    pipeline = {"error_limit": 9, "source": source, "sinks": [{"file": "out.csv"}]}

    report = folder.succeeded(pipeline)
    rejects = folder.rejects(report)
    source["fields"] = ["id:Text", "day:Text"]
    (folder / "p.yaml").write_text(json.dumps(pipeline))
    folder.weir("replay", report["run"], "p.yaml")

    causes = ["the error #DIV/0!", "not its value", "only 15 digits", "to Date", "needs a name"]
    for number, (row, cause) in enumerate(zip(rejects, causes, strict=True), 3):
        assert row["reason"].startswith(f"in.xlsx, row {number}: ")
        assert cause in row["reason"]
    assert rejects[3]["row"] == {"id": 1, "day": "x"}
    assert (folder / "out.csv").read_text() == 'id,day\n"a\nb",\n1,x\n'


def test_an_id_that_has_lost_digits_is_not_taken_for_a_float(folder):
    book_of(["id", "mass"], [12, 2.5e20], [1234567890123456789, 1]).save(folder / "in.xlsx")

    assert "row 3: `id`: the cell has the number 1.23" in folder.error(SOURCE)


def test_the_first_sheet_that_is_shown_is_read_unless_one_is_named(folder):
    book = book_of(["hidden"])
    for name in ["March", "April"]:
        sheet = book.create_sheet(name)
        sheet["C3"], sheet["C4"] = "month", name
    book.active.sheet_state, book.active = "hidden", 1
    book.save(folder / "in.xlsx")

    def source(**settings):
        return {"source": {"file": {"path": "in.xlsx", **settings}, "fields": ["month"]}}

    assert folder.rows(source()) == [{"month": "March"}]
    assert "not `April`" in folder.succeeded(source())["warnings"][0]
    assert folder.rows(source(sheet="april")) == [{"month": "April"}]
    assert "has `Sheet`, `March`, `April`" in folder.error(source(sheet="May"))
    wrong = {"source": {"file": "in.xlsx", "fields": ["day"]}}
    assert "only the sheet `March` was read, not `April`; `sheet` names one" in folder.error(wrong)


def test_a_table_need_not_start_in_the_first_column(folder):
    rows = [["Orders"], [], [None, None, "n"], *([None, None, n] for n in range(120))]
    rows[2].append("note")
    rows[3][0] = " "
    book_of(*rows).save(folder / "in.xlsx")
    assert folder.rows(SOURCE)[0] == {"n": 0, "note": None}

    book_of(*rows, [None, "Total", 7140]).save(folder / "in.xlsx")
    assert "row 124: a value is to the left of the header" in folder.error(SOURCE)


def test_a_broken_workbook_and_a_bomb_are_refused(folder):
    book_of(["a"], [1]).save(folder / "good.xlsx")
    (folder / "in.xlsx").write_bytes((folder / "good.xlsx").read_bytes()[:-50])
    assert folder.error(SOURCE).startswith("in.xlsx: the workbook is damaged or cut short")

    with zipfile.ZipFile(folder / "good.xlsx", "a", zipfile.ZIP_DEFLATED) as bomb:
        bomb.writestr("xl/worksheets/sheet2.xml", b"<row/>" * 20_000_000)
    assert "200 times its size" in folder.error({"source": {"file": "good.xlsx"}})


def test_what_a_number_cannot_hold_is_written_as_text(folder):
    cells = [
        ("Text", "=1+1", "=1+1"),
        ("Text", "007", "007"),
        ("Int", 999999999999999, 999999999999999),
        ("Int", 1000000000000000, "1000000000000000"),
        ("Numeric", "12.50", 12.5),
        ("Numeric", "0.1234567890123456", "0.1234567890123456"),
        ("Float", 1e-300, 1e-300),
        ("Bool", True, True),
        ("Date", "2024-03-09", dt.datetime(2024, 3, 9)),
        ("Date", "1899-12-31", "1899-12-31"),
        ("Time", "08:05:00", dt.time(8, 5)),
        ("Timestamp", "2024-03-09T08:05:00Z", dt.datetime(2024, 3, 9, 9, 5)),
        ("Timestamp", "2024-10-27T00:30:00Z", "2024-10-27T02:30:00+02:00"),
        ("Json", {"a": 1}, '{"a":1}'),
    ]
    record = {f"c{at}": value for at, (_, value, _) in enumerate(cells)}
    fields = [f"c{at}:{ty}" for at, (ty, _, _) in enumerate(cells)]
    source = {"rows": [record, {"c0": "x" * 32_768}], "fields": fields}
    sinks = [{"file": {"path": "out.xlsx", "sheet": "Orders"}}]

    pipeline = {"timezone": "Europe/Berlin", "error_limit": 2, "source": source, "sinks": sinks}
    [reject] = folder.rejects(folder.succeeded(pipeline))

    header, row = openpyxl.load_workbook(folder / "out.xlsx")["Orders"]
    assert [cell.value for cell in header] == list(record)
    assert [cell.value for cell in row] == [value for _, _, value in cells]
    assert (row[0].data_type, row[4].number_format) == ("s", "0.00")
    assert "32,767 characters" in reject["reason"]


def test_a_workbook_is_a_decision_table_and_a_dictionary(folder):
    rows = [["de", ">= 18", "=age + 1"], [None, None, 0.5], [None, None, -1]]
    table = book_of(["Fees"], ["country", "age", "-> fee"], *rows)
    table.active.merge_cells("A3:A4")
    table.save(folder / "fees.xlsx")
    book_of(["code", "name"], ["de", "Germany"]).save(folder / "countries.xlsx")
    (folder / "rules.yaml").write_text("rules: [table: fees.xlsx]")
    people = [
        {"country": "de", "age": 20},
        {"country": "de", "age": 9},
        {"country": "fr", "age": 9},
    ]
    lookup = {"file": "countries.xlsx", "match": {"code": "country"}, "take": "name"}

    rows = folder.rows(
        {"source": {"rows": people}, "steps": [{"rules": "rules.yaml"}, {"lookup": lookup}]}
    )

    assert [(row["fee"], row["name"]) for row in rows] == [
        (21, "Germany"),
        (Decimal("0.5"), "Germany"),
        (-1, None),
    ]
