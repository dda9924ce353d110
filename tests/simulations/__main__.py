from tests.tables import print_parts

if __name__ == "__main__":
    print_parts(
        "tests.simulations", ["coverage", "one_reader", "cutoffs", "reader_studies", "reader_terms", "power", "fits"]
    )
