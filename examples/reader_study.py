"""Analyse a free-response reader study: its AFROC areas, an MRMC test, a regression, a table, figures and a report.

With no arguments the study is simulated. For your own, pass two CSV files:

    marks.csv   modality, reader, case, lesion (blank for a false mark), score or rating
    truth.csv   case, lesion (blank for a normal case), and optionally weight
"""

import argparse
import sys
import warnings
from pathlib import Path

import polars as pl

import dfdiag

# Past this many, the readers share one panel.
MOST_PANELS = 30


def load(marks: Path | None, truth: Path | None) -> pl.DataFrame:
    """Return the findings: what became of every lesion and every mark."""
    if marks is None:
        simulated_marks, simulated_truth = dfdiag.simulate.marks()
        return simulated_marks.diag.match(simulated_truth)
    findings = dfdiag.read_study(marks, truth=truth)
    # A study without one of these columns has one modality, or one reader.
    absent = [pl.lit("(only one)").alias(key) for key in ("modality", "reader") if key not in findings.columns]
    return findings.select(*absent, pl.all())


def show(heading: str, table: pl.DataFrame) -> None:
    with pl.Config(
        tbl_formatting="ASCII_MARKDOWN",
        tbl_hide_column_data_types=True,
        tbl_hide_dataframe_shape=True,
        tbl_cell_numeric_alignment="RIGHT",
        tbl_rows=-1,
        tbl_cols=-1,
        tbl_width_chars=-1,
        fmt_str_lengths=80,
        float_precision=4,
    ):
        print(f"\n{heading}\n{table}")


def analyse(findings: pl.DataFrame) -> pl.DataFrame:
    """Print the results, and return the table for the paper."""
    # One reader says nothing about how readers vary.
    readers = "random" if findings["reader"].n_unique() > 1 else "fixed"
    formula = "modality" if findings["modality"].n_unique() > 1 else "1"
    show("AFROC area of each reading", findings.diag.auc().drop("interval"))
    test = findings.diag.mrmc(readers=readers)
    show(f"MRMC analysis (Obuchowski-Rockette, readers {readers})", test.drop("method"))
    # Modalities may be numbered, and a number would get a slope.
    named = findings.with_columns(pl.col("modality").cast(pl.String))
    show(f"Regression of the AFROC area (readers {readers})", named.diag.regress(formula, readers=readers))
    return test.diag.table()


def draw(findings: pl.DataFrame, suffix: str):
    facet = "reader" if 1 < findings["reader"].n_unique() <= MOST_PANELS else []
    afroc = findings.diag.afroc()
    return (
        findings.diag.froc().diag.plot(facet=facet, title=f"FROC by reader{suffix}")
        & afroc.diag.plot(facet=facet, title=f"AFROC by reader{suffix}")
        & afroc.diag.average(over="reader").diag.plot(individual=afroc, title=f"Average AFROC per modality{suffix}")
    )


def beside(output: Path, name: str) -> Path:
    return output.with_name(f"{output.stem}_{name}.html")


def run(marks: Path | None, truth: Path | None, output: Path) -> None:
    findings = load(marks, truth)
    modalities, readers, cases = (findings[key].n_unique() for key in ("modality", "reader", "case"))
    print("A simulated study" if marks is None else f"The study in {marks}")
    print(f"Modalities: {modalities}. Readers: {readers}. Cases: {cases}.")
    table, table_path, report_path = analyse(findings), beside(output, "table"), beside(output, "report")
    suffix = " (simulated study)" if marks is None else ""
    draw(findings, suffix).save(output, format="html", inline=True, embed_options={"renderer": "svg"})
    table_path.write_text(f'<meta charset="utf-8">\n{table.to_pandas().to_html(index=False)}', encoding="utf-8")
    print(f"\nWrote the figures to {output}, and the table to {table_path}.")
    findings.diag.report(title=f"A reader study{suffix}").save(report_path)
    print(f"Wrote the report, with its methods and references, to {report_path}.")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("marks", nargs="?", type=Path, help="the marks, as CSV")
    parser.add_argument("truth", nargs="?", type=Path, help="the cases and their lesions, as CSV")
    parser.add_argument("--output", type=Path, default=Path("reader_study.html"), help="default: %(default)s")
    arguments = parser.parse_args()
    if arguments.marks and not arguments.truth:
        parser.error("pass both marks.csv and truth.csv, or neither")
    output = arguments.output
    written = {path.resolve() for path in (output, beside(output, "table"), beside(output, "report"))}
    if written & {path.resolve() for path in (arguments.marks, arguments.truth) if path}:
        parser.error("--output would overwrite one of the study's files")
    warnings.formatwarning = lambda message, *_, **__: f"warning: {message}\n"
    try:
        run(arguments.marks, arguments.truth, output)
    except (dfdiag.InputError, OSError) as error:
        sys.exit(f"error: {' '.join(str(error).splitlines())}")


if __name__ == "__main__":
    main()
