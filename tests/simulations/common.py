"""Many simulated studies are stacked under the key `study`, and analysed in one call."""

import polars as pl


def stacked(make, count):
    return pl.concat(make(seed).select(pl.lit(seed).alias("study"), pl.all()) for seed in range(count))


def in_batches(make, analyse, count, size=500):
    """Analyse `count` studies, a few hundred at a time to bound the memory."""
    return pl.concat(
        analyse(stacked(lambda seed, start=start: make(start + seed), min(size, count - start)))
        for start in range(0, count, size)
    )


def covers(results, value):
    """A missing interval counts as a miss."""
    return results.select(pl.lit(value).is_between("ci_low", "ci_high").fill_null(False).mean()).item()


def rejects(results):
    return (results["p_value"] < 0.05).fill_null(False).mean()


def percent(share, low, high):
    """Show a share, in bold if it is outside the aim."""
    text = f"{100 * share:.1f}"
    return text if low <= round(100 * share, 1) <= high else f"**{text}**"
