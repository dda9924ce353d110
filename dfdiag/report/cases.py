"""Who was analysed, and what was left out."""

from collections.abc import Sequence

import numpy as np
import polars as pl

from dfdiag.errors import as_list, listing
from dfdiag.kernels.arrays import any_at
from dfdiag.paper import words
from dfdiag.paper.words import joined
from dfdiag.report.document import Section
from dfdiag.report.outline import Outline
from dfdiag.report.sentences import amount
from dfdiag.schema.findings import Findings
from dfdiag.schema.ratings.cohorts import HORIZON, FollowUp
from dfdiag.schema.ratings.ratings import Ratings

TITLE = "Cases analysed"


def cases_analysed(study: Outline, dropped: Sequence[str]) -> Section:
    """Count the cases as the verbs read them. `dropped` holds the warnings of rows that were left out."""
    entries, names = _entries(study), study.data.groups.names
    repeating = [study.modality, study.reader, *study.folds, *["iou"] * study.is_findings]
    readings = [key for key in names if key in repeating]
    splits = [*study.classes, HORIZON, *as_list(study.arguments.get("lesion_by", []))]
    if study.is_counts:
        readings, splits = [], []
    apart = [key for key in names if key not in readings]
    whole = [key for key in apart if key not in splits]
    everyone, shown = _counted(entries, names, whole), _counted(entries, names, apart)
    # Groups may be of the same cases, as several models' are. Only ids that differ show that they can be added up.
    has_ids = not isinstance(study.data, Ratings) or study.data.ids is not None
    distinct = _counted(entries, names, [])["cases"].sum()
    if everyone.height > 1 and not (has_ids and distinct == everyone["cases"].sum()):
        text = [f"The table counts the cases in each of {everyone.height:,} groups."]
    else:
        text = [_headline(study, everyone, is_split=whole != apart)]
    if "positive" in study.arguments:
        meaning = "The event is a status" if "time" in study.arguments else "Positive means a truth"
        text[0] += f" {meaning} of {listing(as_list(study.arguments['positive']))}."
    if design := _design(study, entries, names, whole):
        text.append(design)
    if study.count(study.modality) > 1 and study.modality in readings:
        by_modality = _counted(entries, names, [*apart, str(study.modality)])
        if by_modality["cases"].sum() != shown["cases"].sum() * study.count(study.modality):
            shown, apart = by_modality, [*apart, str(study.modality)]
    text.append(_left_out(study, dropped))
    needs_table = shown.height > 1 or whole != apart
    return Section(TITLE, tuple(text), _display(study, shown, apart) if needs_table else None)


def _entries(study: Outline) -> pl.DataFrame:
    """List each case in each group. Keys are named by their places, so that none clashes with a count."""
    data = study.data
    index = data.case_index
    lost = np.zeros(index.size, dtype=bool)
    if isinstance(data, Findings):
        items = np.bincount(data.lesion_owner, minlength=index.size)
    else:
        items = np.bincount(data.owner, data.repeats, minlength=index.size)
        lost = lost if data.cohort is None else any_at(data.owner[data.cohort.lost], index.size)
    keys = {str(place): key.gather(index.group) for place, key in enumerate(data.groups.keys)}
    weight = np.ones(index.size) if index.frequency is None or not data.whole else index.frequency
    counts = {"case": index.case, "positive": index.diseased, "lost": lost, "items": items, "weight": weight}
    return pl.DataFrame(keys | counts)


def _counted(entries: pl.DataFrame, names: list[str], keys: list[str]) -> pl.DataFrame:
    """Count each case once under each combination of `keys`, however often it was read."""
    places, weight = [str(names.index(key)) for key in keys], pl.col("weight")
    cases = entries.group_by(*places, "case", maintain_order=True).agg(
        pl.col("positive", "lost", "items", "weight").max()
    )
    positive, lost = pl.col("positive"), pl.col("lost") & ~pl.col("positive")
    totals = {
        "cases": weight.sum(),
        "positive": (weight * positive).sum(),
        "negative": (weight * ~(positive | lost)).sum(),
        "lost": (weight * lost).sum(),
        "items": (weight * pl.col("items")).sum(),
    }
    return cases.group_by(places, maintain_order=True).agg(**totals) if places else cases.select(**totals)


def _classes(study: Outline) -> dict[str, str]:
    """Name the kinds of case, as words that follow a number."""
    data = study.data
    if isinstance(data, Findings):
        return {"positive": "with lesions", "negative": "without lesions"}
    if isinstance(data.cohort, FollowUp):
        return {"positive": "with the event", "negative": "without the event", "lost": "censored earlier"}
    if study.classes:
        return {"positive": "of the class", "negative": "of other classes"}
    kinds = {"positive": "positive", "negative": "negative"}
    return kinds | {"lost": "not verified"} if data.cohort else kinds


def _headline(study: Outline, counts: pl.DataFrame, *, is_split: bool) -> str:
    total = counts.select("cases", "positive", "negative", "lost", "items").sum().row(0, named=True)
    groups = f" in {counts.height:,} groups" if counts.height > 1 else ""
    text = f"The analysis included {amount(total['cases'], 'case')}{groups}"
    if len(study.folds) > 1 and isinstance(study.data, Ratings) and study.data.ids is None:
        return f"The analysis included {amount(total['cases'], 'prediction')}{groups}, over all the repeats."
    if is_split:
        return f"{text}."
    kinds = joined([f"{amount(total[name])} {kind}" for name, kind in _classes(study).items()])
    if study.is_findings:
        return f"{text}: {kinds}. The reference standard had {amount(total['items'], 'lesion')}."
    text = f"{text}. By the reference standard there were {kinds}."
    if total["items"] > total["cases"] and not study.folds:
        text += (
            f" The cases had {amount(total['items'], 'row')}, and a case is counted here as positive if any of its "
            "rows is. The estimates are of rows."
        )
    if isinstance(study.data, Ratings) and study.data.sampled:
        text += " These counts are of the sample, and the estimates are weighted to the population."
    return text


def _design(study: Outline, entries: pl.DataFrame, names: list[str], whole: list[str]) -> str:
    if study.is_counts:
        return ""
    tests, readers = study.count(study.modality), study.count(study.reader)
    text = [f"There were {readers:,} readers."] if readers > 1 else []
    if tests > 1:
        modality = str(study.modality)
        cases = [*(str(names.index(key)) for key in whole if key != modality), "case"]
        times = entries.group_by(cases).agg(times=pl.col(str(names.index(modality))).n_unique())["times"]
        pairing = (
            "the same cases"
            if times.min() == tests
            else "different cases"
            if times.max() == 1
            else "cases that were only partly the same"
        )
        labels = words.spelled(study.data.groups[modality].unique(maintain_order=True), "missing")
        noun = "modalities" if readers > 1 else "tests"
        text.append(f"The {tests:,} {noun} ({listing(labels, quote=False, most=8)}) were applied to {pairing}.")
    if readers > 1:
        read = entries.group_by(*(str(names.index(key)) for key in whole), "case").agg(
            times=pl.col(str(names.index(str(study.reader)))).n_unique()
        )
        if read["times"].min() != readers:
            text.append("Not every reader read every case.")
    return " ".join(text)


def _left_out(study: Outline, dropped: Sequence[str]) -> str:
    text = list(dropped)
    if "exclude" in study.arguments:
        text.insert(0, f"Rows whose truth was {listing(as_list(study.arguments['exclude']))} were excluded.")
    if isinstance(study.data, Findings):
        outcomes = study.data.column("outcome").cast(pl.String)
        idle = {"duplicate": "Further marks on a lesion that was already found", "ignored": "Ignored marks"}
        text += [f"{marks} were not counted." for name, marks in idle.items() if (outcomes == name).any()]
    return " ".join(text) or "No row of the data was left out."


def _display(study: Outline, counts: pl.DataFrame, keys: list[str]) -> pl.DataFrame:
    headers = {"cases": "cases", **_classes(study), **({"items": "lesions"} if study.is_findings else {})}
    shown = {key: words.spelled(counts.to_series(place), "missing") for place, key in enumerate(keys)}
    for name, header in headers.items():
        shown[words.capitalised(header) + ", n" * (words.capitalised(header) in keys)] = [*map(amount, counts[name])]
    return pl.DataFrame(shown)
