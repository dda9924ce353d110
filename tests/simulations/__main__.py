import warnings

import dfdiag
from tests.tables import print_parts

ONE_READER = ["cutoffs", "whole_study"]
READERS = ["reader_studies", "reader_terms", "power"]

if __name__ == "__main__":
    # Among thousands of small studies, some lack a class or an interval. The tables count those as misses.
    warnings.simplefilter("ignore", dfdiag.DataWarning)
    print_parts("tests.simulations", ["terms", *ONE_READER, *READERS, "fits"])
