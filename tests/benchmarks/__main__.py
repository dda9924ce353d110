from tests.tables import print_parts

if __name__ == "__main__":
    print_parts(
        "tests.benchmarks",
        [
            "limits",
            "peers",
            "classifiers",
            "cohorts",
            "readers",
            "overheads",
            "oracles",
            "scaling",
            "fits",
            "reviews",
            "reports",
            "past_memory",
            "paired",
        ],
        on_request=["against"],
    )
