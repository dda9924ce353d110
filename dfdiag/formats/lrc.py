"""The `.lrc` file of LABMRMC and OR-DBM MRMC: a block of lines for each reader, and a column for each modality."""

import re
from dataclasses import dataclass, field

import polars as pl

from dfdiag.errors import InputError, InterpretationWarning, counted, listing, warn
from dfdiag.formats.parsing.cells import ROW, Cells, broken, sort_rows
from dfdiag.formats.parsing.ids import READING, read_ids
from dfdiag.formats.parsing.text import Text
from dfdiag.formats.parsing.values import read_numbers

# A line's number in the file, and its text.
Line = tuple[int, str]

DIRECTIONS = re.compile(r"(l|s|large|small)(\s+(l|s|large|small))*", re.IGNORECASE)
NUMBER = r"[+-]?[.,]?\d|NA\b"
RATINGS_END = re.compile(rf"^({NUMBER}).*\n\*", re.MULTILINE)
KINDS = ("normal", "diseased")


@dataclass
class Block:
    """One reader's lines: those of the normal cases, then those of the diseased."""

    reader: Line
    cases: list[list[Line]] = field(default_factory=lambda: [[]])


def read_lrc(text: Text) -> pl.DataFrame:
    lines = [(row, line.strip()) for row, line in enumerate(text.content.split("\n"), 1) if line.strip()]
    at = next((i for i, (_, line) in enumerate(lines) if i >= 2 and DIRECTIONS.fullmatch(line)), None)
    if at is None:
        raise InputError(
            f"In {text.place}, no line has an L or an S for each modality. An .lrc file starts with a title, the "
            "first reader's name, the modalities' names in quotation marks, and that line."
        )
    modalities = [quoted or bare for quoted, bare in re.findall(r'"([^"]*)"|(\S+)', lines[at - 1][1])]
    lower = [word[0] in "sS" for word in lines[at][1].split()]
    if len(set(modalities)) != len(lower) or len(modalities) != len(lower):
        problem = f"{listing(modalities)} are not {len(lower)} different names, one for each L or S below"
        raise broken(text.place, lines[at - 1][0], problem, "Put each modality's name in quotation marks.")
    blocks = _blocks(text.place, lines[at - 2], lines[at + 1 :], [line for _, line in lines[at - 1 : at + 1]])
    cells = Cells(text.place, _ratings(text.place, blocks, modalities), text.decimal, expects_point=True)
    cells = cells.having(read_numbers(cells, "score"))
    if turned := [name for name, is_lower in zip(modalities, lower, strict=True) if is_lower]:
        warn(
            f"In {text.place}, small ratings mean diseased in the modalities {listing(turned)}, so they are negated.",
            InterpretationWarning,
        )
        cells = cells.having(pl.when(pl.col("modality").is_in(turned)).then(-pl.col("score")).otherwise("score"))
    (named,) = read_ids(Cells.numbered(text.place, cells.frame.select(READING)).having(cells["name_row"].alias(ROW)))
    return sort_rows(pl.DataFrame([*named.data, *cells.frame.select("case", "truth", "score")]))


def _blocks(place: str, first_reader: Line, lines: list[Line], heading: list[str]) -> list[Block]:
    """Give the readers' blocks, up to the closing #."""
    blocks = [Block(first_reader)]
    layout = "End each reader's normal cases and diseased cases with a line of *, and the file with a line of #."
    for position, line in enumerate(lines):
        block, text = blocks[-1], line[1]
        is_complete = len(block.cases) > len(KINDS)
        if is_complete and text.startswith("#"):
            # Ratings below make it a reader's name, such as #2. Anything else below is notes.
            below = "\n".join(later for _, later in lines[position + 1 :])
            if not (RATINGS_END.search(below) or (text.strip("#") and re.match(NUMBER, below))):
                return blocks
            if not text.strip("#"):
                raise broken(place, line[0], "the ratings go on after this closing #", "Delete one or other.")
        elif text.startswith("*" if is_complete else "#"):
            raise broken(place, line[0], f"this {text[0]} is out of place", layout)
        if is_complete:
            blocks.append(Block(line))
        elif text.startswith("*"):
            block.cases.append([])
        elif block.cases != [[]] or text.split() not in [title.split() for title in heading if not title[0].isdigit()]:
            block.cases[-1].append(line)
    raise broken(place, [first_reader, *lines][-1][0], "the file ends with no #, and may be cut short", layout)


def _ratings(place: str, blocks: list[Block], modalities: list[str]) -> pl.DataFrame:
    records, seen = [], set()
    for block in blocks:
        reader = block.reader[1].strip('"')
        if reader in seen:
            raise broken(place, block.reader[0], f"reader {reader!r} has a second block", "Give each its own name.")
        seen.add(reader)
    first_case = 1
    for truth, kind in enumerate(KINDS):
        expected = len(blocks[0].cases[truth])
        parts = [[_split(place, line, len(modalities)) for line in block.cases[truth]] for block in blocks]
        for block, lines in zip(blocks, parts, strict=True):
            if len(lines) != expected:
                problem = f"this reader has {counted(len(lines), f'{kind} case')}, and the first has {expected}"
                raise broken(place, block.reader[0], problem, "Give every reader a line for every case.")
        orders = _case_orders([[label for _, _, label in lines] for lines in parts])
        for block, lines, order in zip(blocks, parts, orders, strict=True):
            records += [
                (lines[i][0], block.reader[0], modality, block.reader[1].strip('"'), case, truth, score)
                for case, i in enumerate(order, first_case)
                for modality, score in zip(modalities, lines[i][1], strict=True)
            ]
        first_case += expected
    if not records:
        raise InputError(f"In {place}, there are no ratings. Export the file again.")
    return pl.DataFrame(records, [ROW, "name_row", *READING, "case", "truth", "score"], orient="row")


def _split(place: str, line: Line, count: int) -> tuple[int, list[str], str]:
    """Part a line into its number, its ratings and the label after them."""
    words = line[1].split()
    if len(words) < count:
        problem = f"there are fewer ratings than the {count} modalities"
        raise broken(place, line[0], problem, "Give one for each, with spaces between them, and NA for none.")
    return line[0], words[:count], " ".join(words[count:])


def _case_orders(labels: list[list[str]]) -> list[list[int]]:
    """Pair the readers' lines by their labels if all have the same distinct ones, and else by position."""
    count, first = len(labels[0]), set(labels[0])
    if len(first) < count or any(set(of_reader) != first for of_reader in labels):
        return [list(range(count))] * len(labels)
    # Padding the digits puts "Case 9" before "Case 10".
    padded = {label: (re.sub(r"\d+", lambda digits: digits[0].zfill(20), label), label) for label in first}
    return [[i for _, i in sorted((padded[label], i) for i, label in enumerate(of_reader))] for of_reader in labels]
