"""The passes over codes, against NumPy."""

import numpy as np
import pytest

from arbor._engine.rows.label_codes import first_rows, narrowed, recoded


@pytest.mark.parametrize("step", [1, -2])
@pytest.mark.parametrize("dtype", ["i1", "i2", "i4", "i8", "u1", "u2", "u4"])
def test_against_numpy(dtype, step):
    codes = (
        np.random.default_rng(0)
        .choice([-1, 2, 3, 5, 9] if dtype[0] == "i" else [2, 3, 5, 9], 300)
        .astype(dtype)[::step]
    )
    copy, low, high = narrowed(codes)
    assert (copy.tolist(), copy.dtype, low, high) == (codes.tolist(), np.int32, codes.min(), 9)
    for n_codes, lowest in [(7, 0), (4, 2), (0, 0)]:
        expected = [codes.tolist().index(code) if code in codes else -1 for code in range(n_codes)]
        assert first_rows(codes, n_codes, lowest).tolist() == expected
    table = np.arange(10, 17, dtype=np.int32)
    assert recoded(codes, table).tolist() == [code + 10 if 0 <= code < 7 else -1 for code in codes.tolist()]


def test_what_does_not_fit_is_not_narrowed():
    for values in ([2**31], [-(2**31) - 1, 0], [0.5], np.zeros(0, int), np.ones(1, np.uint64)):
        assert narrowed(np.array(values)) is None
