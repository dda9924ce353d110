"""Results as a journal prints them."""

import io

import openpyxl
import polars as pl
import pytest

import dfdiag
from dfdiag import InputError, UndefinedWarning, WithheldWarning
from tests import manual
from tests.support import allowing, only, plain

STUDY = dfdiag.simulate.ratings(n_readers=4, levels=5)
ONE = STUDY.filter(reader=1)
COUNTS = {"site": ["a", "b"], "tp": [41, 0], "fp": [10, 0], "tn": [90, 20], "fn": [4, 5]}


def cell(row, digits=3):
    between = " to " if row["ci_low"] < 0 else "–"
    return f"{row['estimate']:.{digits}f} ({row['ci_low']:.{digits}f}{between}{row['ci_high']:.{digits}f})".replace(
        "-", "−"
    )


def test_percent_applies_to_proportions_and_a_null_is_a_dash(backend):
    with allowing(UndefinedWarning, WithheldWarning):
        result = backend(COUNTS).diag.metrics(metric=["sensitivity", "ppv", "lr_positive"], counts=True)
    table = plain(result.diag.table(percent=True))
    assert table.columns[:3] == ["site", "Sensitivity, % (95% CI)", "PPV, % (95% CI)"]
    assert table.row(0)[1] == "91.1 (79.3–96.5); 41/45"
    assert table.row(0)[3] == cell(only(plain(result), site="a", metric="lr_positive"))
    assert table.row(1)[3] == "–"
    assert type(result.diag.table()) is type(result)


def test_a_test_table_has_a_row_for_each_modality_and_difference(backend):
    test = STUDY.diag.mrmc(reference="A")
    row = only(test, kind="difference")
    assert plain(backend(test).diag.table()).rows() == [
        *((name, cell(only(test, kind="modality", modality=name)), "–") for name in "AB"),
        ("B − A", cell(row), f"{row['p_value']:.3f}"),
    ]


def test_a_standalone_test_does_not_rename_the_modalities_stacked_with_it():
    numbered = STUDY.with_columns(modality=pl.col("modality").rank("dense").cast(pl.String))
    tests = {"panel": numbered.diag.mrmc(), "alone": STUDY.filter(modality="A").diag.standalone(algorithm=1)}
    stack = pl.concat(
        [test.select(pl.lit(name).alias("aim"), pl.all()) for name, test in tests.items()], how="diagonal_relaxed"
    )
    assert {"modality 1 − modality 2", "algorithm 1 − readers"} <= {*stack.diag.table()["modality"]}


@pytest.mark.parametrize("verb", ["table", "plot"])
def test_a_level_that_was_scaled_with_the_other_numbers_is_refused(verb):
    in_percent = ONE.diag.auc().with_columns(pl.col(pl.Float64) * 100)
    with pytest.raises(InputError, match="'ci_level' holds 95"):
        getattr(in_percent.diag, verb)()


def test_a_key_can_be_spread():
    areas = STUDY.rename({"modality": "arm", "reader": "who"}).diag.auc(by=["arm", "who"])
    table = areas.diag.table(columns="arm", digits=2)
    assert table["B"].to_list() == [cell(row, 2) for row in areas.filter(arm="B").to_dicts()]


def test_signs_and_small_p_values():
    test = {"metric": ["auc"], "kind": ["difference"], "modality": ["B"], "versus": ["A"], "estimate": [-1e-5]}
    table = pl.DataFrame(test | {"ci_low": [-0.2], "ci_high": [-0.0], "p_value": [1e-5]}).diag.table(level=0.9)
    assert table.to_dicts() == [{"modality": "B − A", "AUC (90% CI)": "−0.00001 (−0.200 to 0.000)", "p": "<0.001"}]


RESULTS = {
    "delong": lambda: STUDY.diag.auc(),
    "logit": lambda: STUDY.diag.auc(interval="logit"),
    "wilson": lambda: STUDY.diag.metrics(metric="sensitivity", threshold=[3, 4], goal=0.5),
    "exact": lambda: ONE.diag.metrics(metric="npv", threshold=3, interval="exact"),
    "log": lambda: ONE.diag.metrics(metric="odds_ratio", threshold=3),
    "bootstrap": lambda: STUDY.diag.metrics(metric="partial_auc", fpr=(0, 0.5)),
    "compare": lambda: ONE.diag.compare(metric=["auc", "specificity"], threshold=3).diag.adjust(),
    "mrmc": lambda: STUDY.diag.mrmc(reference="A", margin=0.05),
    "ustat": lambda: STUDY.diag.mrmc(method="ustat"),
    "standalone": lambda: STUDY.filter(modality="A").diag.standalone(algorithm=1),
    "regress": lambda: STUDY.diag.regress("modality"),
    "fit": lambda: ONE.diag.fit(),
    "agreement": lambda: STUDY.diag.agreement(pairs=True),
}


@pytest.mark.parametrize("name", RESULTS)
def test_any_result_reads_the_same_from_a_csv_file(name):
    with allowing(UndefinedWarning, WithheldWarning):
        result = RESULTS[name]()
    table = result.diag.table()
    assert cell(result.row(0, named=True)) in table.row(0)
    assert pl.read_csv(io.StringIO(result.write_csv())).diag.table().equals(table)
    assert plain(result.to_pandas().diag.table()).equals(table)


def test_what_is_no_result_or_no_key_is_refused():
    with pytest.raises(InputError, match="takes estimates or a test table"):
        STUDY.diag.table()
    with pytest.raises(InputError, match="not a key"):
        STUDY.diag.auc().diag.table(columns="se")
    with pytest.raises(InputError, match="share the cell"):
        STUDY.diag.auc().drop("reader").diag.table()


def test_the_manuals_recipe_keeps_labels_text_in_a_workbook(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    page, labels = manual.ROOT / "docs" / "charts.md", ["=1+1", "+1", "-1", "@a"]
    (recipe,) = (block for block in manual.blocks(page) if "xlsx" in block.code)
    named = STUDY.filter(modality="A").with_columns(pl.col("reader").replace_strict([1, 2, 3, 4], labels))
    manual.run(page, recipe, {"table": named.diag.auc().diag.table()})
    cells = openpyxl.load_workbook("table.xlsx").active["B"][1:]
    assert {(one.value, one.data_type) for one in cells} == {(label, "s") for label in labels}
