import contextlib

import polars as pl
import pytest

from dfdiag.errors import InterpretationWarning
from tests.real_studies.test_reader_studies import DESIGNS, NUMBERS
from tests.support import agrees


@pytest.mark.parametrize("link", ["identity", "logit"])
@pytest.mark.parametrize("design", ["crossed", "partly_crossed"])
def test_a_trait_of_two_readers_in_five(design, link, study, backend):
    ratings = study("vandyke/ratings").with_columns(junior=(pl.col("reader") <= 2).cast(pl.Int64))
    crossed = design == "crossed"
    ratings = backend(ratings if crossed else DESIGNS[design](ratings))
    with contextlib.nullcontext() if crossed else pytest.warns(InterpretationWarning, match="lacks 162 readings"):
        found = ratings.diag.regress("modality + junior", score="rating", link=link)
    agrees(found, study("vandyke/regress").filter(design=design, link=link), ["term"], NUMBERS)
