"""Time `pool` on simulated reviews of 30 studies: one, and many in one call."""

from tests.benchmarks.measuring import best_time, seconds
from tests.simulations.terms.reviews import draw
from tests.tables import markdown


def run():
    rows = []
    for count in (1, 100, 1000):
        tables = draw(30, 0.85, 0.8, reviews=count)
        took, _ = best_time(tables.diag.pool, 20 if count == 1 else 3)
        rows.append([f"{count:,}", seconds(took), seconds(took / count)])
    return markdown(["reviews of 30 studies", "`pool`", "for each review"], rows)
