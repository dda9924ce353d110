"""Who read which case in a JAFROC workbook, and under which paradigm."""

import polars as pl

from dfdiag.errors import InputError, InterpretationWarning, listing, warn
from dfdiag.formats.jafroc_sheets import PARADIGMS
from dfdiag.formats.parsing import limits
from dfdiag.formats.parsing.cells import ROW, Cells
from dfdiag.formats.parsing.ids import READING


def paradigm_of(truth: Cells, asked: str | None) -> str | None:
    """Give the paradigm that the workbook states, or else the caller's.

    The column's other cell names the design, which the lists of readers and modalities spell out anyway.
    """
    if "paradigm" not in truth or truth["paradigm"].is_null().all():
        return asked
    words, remedy = truth["paradigm"].str.to_uppercase(), "Its first cell must be ROC or FROC."
    is_paradigm = words.is_in(PARADIGMS).fill_null(False)
    if not is_paradigm.any():
        truth.refuse(words.is_not_null(), "the paradigm is not known", remedy, ["paradigm"])
    if words.filter(is_paradigm).n_unique() > 1:
        truth.refuse(is_paradigm, "there are several paradigms", remedy, ["paradigm"])
    stated = str(words.filter(is_paradigm)[0])
    if stated == "LROC" or (stated == "ROI" and asked is None):
        remedy = "Save the study as a long CSV file of ratings" + ", or pass paradigm='roi'" * (stated == "ROI")
        truth.refuse(is_paradigm, "the paradigm is not supported", f"{remedy}.", ["paradigm"])
    if asked not in (None, stated):
        truth.refuse(is_paradigm, "the paradigm is another", "Correct it, or leave out paradigm=.", ["paradigm"])
    return stated


def spell_out_readings(truth: Cells) -> Cells:
    """Repeat each row for every reader and modality that it lists, as in `1, 2` or `(1)`."""
    listed = [name for name in truth.among(READING) if truth[name].is_not_null().any()]
    frame = truth.frame.select(ROW, *listed, "case", "lesion", "weight")
    if len(listed) == 1:
        raise InputError(f"In {truth.place}, only the {listed[0]} is given. List both readers and modalities.")
    if listed:
        frame = frame.with_columns(pl.col(listed).str.replace(r"^\((.*)\)$", "$1").str.extract_all(r"[^,;]+"))
        sizes = [frame[name].list.len().cast(pl.Int64).fill_null(1).clip(1) for name in listed]
        _check_size(truth, int((sizes[0] * sizes[1]).sum()))
    for name in listed:
        frame = frame.with_columns(pl.when(pl.col(name).list.len() > 0).then(name).otherwise([None]))
        frame = frame.explode(name, empty_as_null=False).with_columns(pl.col(name).str.strip_chars().replace("", None))
    return Cells(truth.place, frame)


def cross_readings(truth: Cells, readings: pl.DataFrame) -> Cells:
    _check_size(truth, len(truth) * readings.height)
    return Cells(truth.place, truth.frame.join(readings, how="cross"))


def every_reading(seen: pl.DataFrame, truth: Cells) -> pl.DataFrame:
    """The older layout has every reader read in every modality, whether or not they marked anything."""
    modalities, readers = (seen.select(name).unique() for name in READING)
    _check_size(truth, modalities.height * readers.height)
    crossed = modalities.join(readers, how="cross")
    silent = crossed.join(seen, on=READING, how="anti").sort(READING)
    if silent.height:
        pairs = (f"reader {reader!r} in modality {modality!r}" for modality, reader in silent.iter_rows())
        warn(
            f"There is no mark by {listing(pairs, silent.height, quote=False)}, which is taken to mean that nothing "
            f"was found. If those readings never took place, list each case's readers and modalities in {truth.place}.",
            InterpretationWarning,
        )
    return crossed


def _check_size(truth: Cells, count: int) -> None:
    remedy = "Check its readers and modalities, or save the study as CSV files."
    limits.check_limit(f"The {truth.place} implies", count, limits.MAX_WORKBOOK_READINGS, "readings", remedy)
