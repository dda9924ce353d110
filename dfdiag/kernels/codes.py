"""Number distinct values 0, 1, 2, ... in sorted order."""

import numpy as np

from dfdiag.kernels.arrays import Array, any_at, code_type
from dfdiag.kernels.threads import CHUNK, over_chunks


def span(values: Array) -> tuple[int, int]:
    """Return the least of some integers, and how many whole numbers their range covers."""
    if not len(values):
        return 0, 0
    limits = over_chunks(lambda rows: (int(values[rows].min()), int(values[rows].max())), len(values), 8 * CHUNK)
    least = min(low for low, _ in limits)
    return least, max(high for _, high in limits) - least + 1


def shifted(values: Array, least: int, dtype: type) -> Array:
    """Subtract the least value. Both wrap alike in `dtype`, so a difference that fits it is exact."""
    return values.astype(dtype) - np.array(least, dtype=values.dtype).astype(dtype)


def densify(values: Array) -> tuple[Array, Array]:
    """Return each value's code, and the distinct values. Integers in a short range need no sort."""
    if values.dtype == bool:
        coded, distinct = densify(values.view(np.uint8))
        return coded, distinct.astype(bool)
    least, width = span(values) if values.dtype.kind in "iu" else (0, 0)
    if not 0 < width <= 4 * len(values) + 1024:
        changed = values[1:] != values[:-1]
        if len(values) > 16 * (np.count_nonzero(changed) + 1):  # long runs, as a result's keys have
            starts = np.append(0, np.flatnonzero(changed) + 1)
            coded, distinct = densify(values[starts])
            return np.repeat(coded, np.diff(starts, append=len(values))), distinct
        distinct, inverse = np.unique(values, return_inverse=True)
        return inverse.astype(code_type(len(distinct)), copy=False), distinct
    codes = np.empty(len(values), dtype=code_type(width))
    seen = np.zeros(width, dtype=bool)

    def mark(rows: slice) -> None:
        codes[rows] = shifted(values[rows], least, codes.dtype.type)
        if width > len(codes[rows]) or not seen.all():
            seen[codes[rows].astype(np.intp, copy=False)] = True

    over_chunks(mark, len(values), CHUNK * (8 // values.itemsize))
    present = np.flatnonzero(seen)
    if len(present) < width:
        codes = (np.cumsum(seen) - 1).astype(code_type(len(present)))[codes]
    return codes, present.astype(values.dtype) + np.array(least, dtype=values.dtype)


def combine(major: Array, minor: Array, n_minor: int) -> tuple[Array, Array, Array]:
    """Code the pairs that occur. Return each row's code, then each code's major and minor part."""
    n_minor = max(n_minor, 1)
    dtype = code_type((int(major.max(initial=0)) + 1) * n_minor + 1)
    codes, pairs = densify(major.astype(dtype) * dtype(n_minor) + minor.astype(dtype, copy=False))
    return codes, *np.divmod(pairs.astype(np.int64), n_minor)


def repeated(codes: Array, size: int) -> Array:
    """Flag the rows whose code occurs more than once."""
    if np.count_nonzero(any_at(codes, size)) == len(codes):
        return np.zeros(len(codes), dtype=bool)
    return np.bincount(codes, minlength=size)[codes] > 1


def stable_order(codes: Array, size: int) -> Array:
    """Sort rows by their code, keeping the order of rows that share one."""
    if size <= 1 << 16:
        return np.argsort(codes.astype(code_type(size), copy=False), kind="stable")
    bits = max(len(codes) - 1, 1).bit_length()
    if size >= 1 << (63 - bits):
        return np.argsort(codes, kind="stable")
    # Sorting values is many times faster than sorting indices, so the index rides in the low bits.
    packed = (codes.astype(np.int64) << bits) | np.arange(len(codes))
    packed.sort()
    return packed & ((1 << bits) - 1)
