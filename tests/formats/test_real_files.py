"""Files that other programs wrote, against figures that those programs gave."""

from contextlib import nullcontext

import pytest
from polars.testing import assert_frame_equal

import dfdiag
from tests.support import close, plain

VAN_DYKE = ["Roc.xlsx", "RocData.csv", "RocData.imrmc", "RocData.lrc"]


@pytest.mark.parametrize(
    ("name", "metric", "sizes", "mean"),
    [
        *((name, "auc", (2, 5, 69, 45), 0.918937198068) for name in VAN_DYKE),
        ("input.imrmc", "auc", (2, 5, 40, 40), 0.7314375),
        ("rocCrStrRdrsTrts.xlsx", "auc", (2, 5, 3, 5), 0.92),
        ("rocCr1R.xlsx", "auc", (2, 1, 3, 5), 0.966666666667),
        ("rocSpA.xlsx", "auc", (2, 4, 5, 5), 0.685),
        ("Froc.xlsx", "wafroc", (2, 4, 100, 100), 0.741814583333),
        ("frocCr.xlsx", "wafroc", (2, 3, 3, 5), 0.636111111111),
        ("frocCrStrRdrsTrts.xlsx", "wafroc", (2, 3, 3, 5), 0.636111111111),
        ("frocCrEqWts.xlsx", "wafroc", (2, 3, 3, 5), 0.719444444444),
        ("frocCrAbnormalCasesFirstOldFormat.xlsx", "wafroc", (2, 2, 10, 9), 0.336078042328),
    ],
)
def test_each_file_gives_its_sizes_and_mean_area(reference, backend, name, metric, sizes, mean):
    study = dfdiag.read_study(reference(f"files/{name}"), backend.name)
    assert type(study).__module__.startswith(backend.name)
    frame = plain(study)
    diseased = frame["truth" if metric == "auc" else "diseased"].cast(bool)
    columns = [frame["modality"], frame["reader"], frame["case"].filter(~diseased), frame["case"].filter(diseased)]
    assert tuple(column.n_unique() for column in columns) == sizes
    close(study.diag.metrics(metric=metric, interval=None)["estimate"].mean(), mean, 1e-11)


@pytest.mark.parametrize("name", VAN_DYKE[1:])
def test_one_study_reads_alike_from_every_format(reference, name):
    found, expected = (dfdiag.read_study(reference(f"files/{file}")) for file in (name, VAN_DYKE[0]))
    assert_frame_equal(found, expected, check_dtypes=False)


def test_nested_readers_stay_in_their_modality(reference):
    ratings = dfdiag.read_study(reference("files/rocSpA.xlsx"))
    assert ratings.select("modality", "reader").unique(maintain_order=True).rows() == [(1, 1), (1, 2), (2, 3), (2, 4)]


@pytest.mark.parametrize(
    ("name", "message"),
    [
        ("duplicatedRow", "sheet 'TRUTH' .* rows 6 .*, 7 .*case 71.* listed twice"),
        ("incorrectCaseIDsInTP", r"sheet 'TP' .* row 7 \(case 0\): the case is not in sheet 'TRUTH'"),
        ("incorrectSheetName", "no sheet named TRUTH. .*'TRUTH1'"),
        ("non-numeric-weight", r"sheet 'TRUTH' .* row 5 \(weight 'abc'\): the weight is not a number"),
    ],
)
def test_each_bad_file_is_refused_for_its_cause(reference, name, message):
    with pytest.raises(dfdiag.InputError, match=message):
        dfdiag.read_study(reference(f"files/bad/{name}.xlsx"))


@pytest.mark.parametrize("name", ["tony", "fed"])
def test_marks_and_truth_read_as_they_match(reference, study, name):
    found = dfdiag.read_study(reference(f"studies/{name}/marks.csv"), truth=reference(f"studies/{name}/truth.csv"))
    assert_frame_equal(found, study(f"{name}/marks").diag.match(study(f"{name}/truth"), score="rating"))


@pytest.mark.parametrize(
    "name",
    [
        "fifth-column.imrmc",
        "words-after-begin.imrmc",
        "stale-counts.imrmc",
        "truth-rows.csv",
        "hash-readers.lrc",
        "notes-after-end.lrc",
        "three-decimals.xlsx",
    ],
)
def test_each_saved_file_gives_its_areas(reference, name):
    with pytest.warns(dfdiag.InterpretationWarning, match="NR says 3") if "stale" in name else nullcontext():
        ratings = dfdiag.read_study(reference(f"files/saved/{name}"))
    assert ratings.diag.auc(interval=None)["estimate"].to_list() == [0.75, 1]


def test_the_older_workbook_of_regions_is_read_once_it_is_said_to_be_one(reference):
    path = reference("files/saved/regions-older-layout.xlsx")
    with pytest.raises(dfdiag.InputError, match="paradigm='roi'"):
        dfdiag.read_study(path)
    regions = dfdiag.read_study(path, paradigm="roi")
    assert regions.columns == ["modality", "reader", "case", "truth", "score", "region"]
    assert regions.diag.mrmc(unit="region")["estimate"].is_not_null().any()
