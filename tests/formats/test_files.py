"""What holds for a file of any format: arguments, limits and damage."""

import sys
import zipfile

import polars as pl
import pytest
import xlsxwriter

import dfdiag
from dfdiag import InputError
from dfdiag.formats.parsing import limits
from tests.formats.test_jafroc import FROC, plus


def test_arguments_are_checked(save, tmp_path):
    with pytest.raises(InputError, match="backend='dask' is not known"):
        dfdiag.read_study(save("truth,score\n0,1\n"), "dask")
    with pytest.raises(InputError, match="truth is a DataFrame"):
        dfdiag.read_study(save("truth,score\n0,1\n"), truth=pl.DataFrame())
    with pytest.raises(InputError, match="is not a file"):
        dfdiag.read_study(tmp_path)
    with pytest.raises(FileNotFoundError):
        dfdiag.read_study(tmp_path / "absent.csv")


def test_a_file_past_the_size_limit_is_refused_unread(save):
    path = save("truth,score\n")
    with path.open("r+b") as file:
        file.truncate(limits.MAX_FILE_BYTES + 1)
    with pytest.raises(InputError, match="250,000,001 bytes, past the limit of 250,000,000"):
        dfdiag.read_study(path)


def test_one_long_row_cannot_blow_up_a_table(save):
    with pytest.raises(InputError, match="30,001 columns, past the limit"):
        dfdiag.read_study(save("truth,score\n0,1\n" + "," * 30_000))
    with pytest.raises(InputError, match="cells, past the limit"):
        dfdiag.read_study(save("truth,score\n" + "0,1\n" * 10_000 + "," * 15_000))


def test_a_workbook_that_unpacks_too_far_is_refused(workbook):
    path = workbook(FROC)
    with zipfile.ZipFile(path, "a", zipfile.ZIP_DEFLATED, compresslevel=1) as archive, archive.open("pad", "w") as part:
        for _ in range(limits.MAX_UNPACKED_BYTES // limits.MEGABYTE):
            part.write(bytes(limits.MEGABYTE))
    with pytest.raises(InputError, match=r"unpacks to .* past the limit"):
        dfdiag.read_study(path)


def test_a_far_off_cell_is_refused_before_the_sheet_is_loaded(tmp_path):
    with xlsxwriter.Workbook(tmp_path / "study.xlsx") as book:
        sheet = book.add_worksheet("TRUTH")
        sheet.write("A1", "CaseID")
        sheet.write("XFD1048576", 1)
    with pytest.raises(InputError, match="column XFD and row 1048576"):
        dfdiag.read_study(tmp_path / "study.xlsx")


def test_lists_that_imply_too_many_readings_are_refused(workbook):
    many = ",".join(map(str, range(5000)))
    with pytest.raises(InputError, match="readings, past the limit"):
        dfdiag.read_study(workbook(plus(FROC, "TRUTH", [3, 0, 0, many, many])))


@pytest.mark.parametrize(
    "damage", [lambda data: data[:2000], lambda data: data[:900] + bytes(50) + data[950:], lambda data: b"a,b\n1,2\n"]
)
def test_a_damaged_workbook_is_refused(workbook, save, damage):
    with pytest.raises(InputError, match="cannot be opened as a workbook"):
        dfdiag.read_study(save(damage(workbook(FROC).read_bytes()), "damaged.xlsx"))


def test_a_workbook_without_the_extra_says_what_to_install(workbook, monkeypatch):
    monkeypatch.setitem(sys.modules, "fastexcel", None)
    with pytest.raises(ImportError, match="pip install fastexcel"):
        dfdiag.read_study(workbook(FROC))
