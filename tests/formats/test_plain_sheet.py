"""A workbook that holds what a CSV file could."""

from datetime import date

import polars as pl
import pytest
from polars.testing import assert_frame_equal

import dfdiag
from dfdiag import InputError
from tests.formats.test_jafroc import HABITS

ROWS = [["Reader", "case", "truth", "score", "size"], ["Ann", "007", 0, 0.1234567890123, 2.5], ["Ann", 7, 1, 150, 3]]


@pytest.mark.parametrize("habit", ["title", "offset", "empty rows", "text with spaces", "decimal commas"])
@pytest.mark.parametrize("name", ["Sheet1", "Truth"])
def test_a_sheet_reads_as_its_csv_file_does(workbook, save, habit, name):
    text = "\n".join(",".join(map(str, row)) for row in ROWS)
    assert_frame_equal(dfdiag.read_study(workbook(HABITS[habit]({name: ROWS}))), dfdiag.read_study(save(text)))


def test_booleans_dates_and_blanks_read_as_in_a_csv_file(tmp_path, save):
    frame = pl.DataFrame({"truth": [False, True], "score": [None, 1.5], "seen": date(2024, 1, 31), "n": [1, None]})
    frame.write_excel(tmp_path / "study.xlsx")
    assert_frame_equal(dfdiag.read_study(tmp_path / "study.xlsx"), dfdiag.read_study(save(frame.write_csv())))


def test_notes_and_empty_sheets_are_ignored(workbook):
    ratings = dfdiag.read_study(workbook({"Notes": [["Reader", "Ann"]], "Data": [*ROWS, [*[None] * 5, 9]], "3": []}))
    assert ratings["score"].to_list() == [0.1234567890123, 150]


def test_marks_truth_and_findings_may_be_sheets(workbook):
    marks = workbook({"Sheet1": [["case", "lesion", "score"], [2, 1, 4]]}, "marks.xlsx")
    findings = dfdiag.read_study(marks, truth=workbook({"Truth": [["case", "lesion"], [1], [2, 1]]}))
    assert findings["outcome"].to_list() == ["clear", "hit"]
    assert_frame_equal(dfdiag.read_study(workbook({"Sheet1": [findings.columns, *findings.rows()]})), findings)


@pytest.mark.parametrize(
    ("sheets", "message"),
    [
        ({"Ann": ROWS, "Bob": ROWS}, "needs one sheet .* has 2. Its sheets are 'Ann', 'Bob'"),
        ({"Sheet1": []}, "needs one sheet .* has 0"),
        ({"Data": [row[:3] for row in ROWS]}, "sheet 'Data' .* no column for 'score'"),
        ({"Data": [*ROWS, ["Ann", 8, 1, "#DIV/0!"]]}, "sheet 'Data' .* row 4 .* not a number"),
    ],
)
def test_a_broken_sheet_is_refused_with_its_cause(workbook, sheets, message):
    with pytest.raises(InputError, match=message):
        dfdiag.read_study(workbook(sheets))
