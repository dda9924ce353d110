from tests.tables import print_parts

PARTS = [
    "coverage",
    "one_reader",
    "cutoffs",
    "whole_study",
    "reader_studies",
    "reader_limits",
    "reader_terms",
    "power",
    "fits",
]

if __name__ == "__main__":
    print_parts("tests.simulations", PARTS)
