from tests.tables import print_parts

ONE_READER = ["cutoffs", "whole_study"]
READERS = ["reader_studies", "reader_terms", "u_statistics", "power"]

if __name__ == "__main__":
    print_parts("tests.simulations", ["terms", *ONE_READER, *READERS, "fits"])
