"""Reading a study from its files."""

from os import PathLike
from pathlib import Path
from typing import Literal, overload

import pandas as pd
import polars as pl

from dfdiag.accessor.namespace import diag
from dfdiag.boundary.pandas_table import PandasTable
from dfdiag.errors import InputError, check_choice

File = str | PathLike[str]
Mark = Literal[".", ","] | None
Paradigm = Literal["roc", "froc", "roi"] | None


@overload
def read_study(
    path: File,
    backend: Literal["polars"] = ...,
    *,
    truth: File | None = ...,
    encoding: str = ...,
    decimal: Mark = ...,
    paradigm: Paradigm = ...,
) -> pl.DataFrame: ...
@overload
def read_study(
    path: File,
    backend: Literal["pandas"],
    *,
    truth: File | None = ...,
    encoding: str = ...,
    decimal: Mark = ...,
    paradigm: Paradigm = ...,
) -> pd.DataFrame: ...
def read_study(
    path: File,
    backend: Literal["polars", "pandas"] = "polars",
    *,
    truth: File | None = None,
    encoding: str = "utf-8",
    decimal: Mark = None,
    paradigm: Paradigm = None,
) -> pl.DataFrame | pd.DataFrame:
    """Read a study from a JAFROC workbook, an iMRMC file, an `.lrc` file, a long table or COCO's files.

    Parameters
    ----------
    path : str or path
        The study's file. A workbook (`.xlsx`, `.xlsm`, `.xls`) needs the `excel` extra. A CSV file, or a workbook with
        one table, holds ratings, saved findings or, with `truth`, marks: `case, lesion, score` (or `rating`), and
        optionally `modality` and `reader`. A JSON file holds COCO's results, whose boxes are matched by COCO's rules.
    backend : {"polars", "pandas"}
        The library of the frame to return.
    truth : str or path, optional
        A table of `case, lesion` and optionally `weight`: a row for each lesion, and a row with a blank lesion
        for each normal case. With COCO's results, its file of instances.
    encoding : str
        That of the text files, such as `"cp1252"` or `"utf-16"`. A byte-order mark is skipped. This and `decimal`
        hold for the file in `truth` too.
    decimal : {".", ","}, optional
        The mark that starts the decimals; the other may then part thousands. Without it, a column that could be read
        either way, such as `980` and `1,250`, is refused.
    paradigm : {"roc", "froc", "roi"}, optional
        Whether a JAFROC workbook holds ratings of cases, marks, or ratings of regions. It is needed only where the
        workbook does not say, and its rows fit several. Regions get a column `region`, to pass as `unit=`.

    Returns
    -------
    DataFrame
        Ratings (`modality, reader, case, truth, score`) for an ROC study, or findings for a free-response one, in
        sorted order. A table's other columns follow.

    Raises
    ------
    InputError
        If a file is broken, ambiguous or past a size limit. The message names the sheet, the row and the cause.

    Examples
    --------
    >>> import pathlib, tempfile
    >>> marks, truth = dfdiag.simulate.marks(n_readers=2)
    >>> with tempfile.TemporaryDirectory() as name:
    ...     folder = pathlib.Path(name)
    ...     marks.write_csv(folder / "marks.csv")
    ...     truth.write_csv(folder / "truth.csv")
    ...     findings = dfdiag.read_study(folder / "marks.csv", truth=folder / "truth.csv")
    >>> findings.columns[:5]
    ['modality', 'reader', 'case', 'diseased', 'lesion']
    """
    # Most programs read no study file, and need not wait for these.
    from dfdiag.formats.marked import Marked
    from dfdiag.formats.study import read_files

    check_choice("backend", backend, ["polars", "pandas"])
    check_choice("decimal", decimal, [".", ",", None])
    check_choice("paradigm", paradigm.lower() if isinstance(paradigm, str) else paradigm, ["roc", "froc", "roi", None])
    file, truth_file = _as_path(path, "path"), None if truth is None else _as_path(truth, "truth")
    study = read_files(file, truth_file, encoding, decimal, paradigm and paradigm.upper())
    frame: pl.DataFrame = (
        diag(study.marks).match(study.truth, readings=study.readings) if isinstance(study, Marked) else study
    )
    return frame if backend == "polars" else PandasTable(pd.DataFrame()).restore(frame)


def _as_path(path: object, argument: str) -> Path:
    if not isinstance(path, str | PathLike):
        raise InputError(f"{argument} is a {type(path).__name__}. Pass a file's path; frames go to marks.diag.match().")
    return Path(path).expanduser()
