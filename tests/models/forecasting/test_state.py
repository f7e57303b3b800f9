import io

import numpy as np
import pytest

from models.forecasting.state import UnreadableState, pack, unpack

GOOD = pack({"weights": np.arange(100.0)})


def archive(**arrays):
    buffer = io.BytesIO()
    np.savez(buffer, **arrays)
    return buffer.getvalue()


@pytest.mark.parametrize(
    "data",
    [
        pytest.param(b"", id="empty"),
        pytest.param(b"not a model", id="text"),
        pytest.param(GOOD[:-40], id="cut short"),
        pytest.param(GOOD[:400] + b"\xff\xff" + GOOD[402:], id="flipped bytes"),
        pytest.param(archive(weights=np.ones(2)), id="no version"),
        pytest.param(archive(__format__=np.array(999)), id="unknown version"),
        pytest.param(archive(__format__=np.array(1), weights=np.array([{}])), id="pickled"),
    ],
)
def test_unreadable_bytes_are_refused(data):
    with pytest.raises(UnreadableState, match="train"):
        unpack(data)


ARRAYS = {
    "layout": np.array("some/1"),
    "no names": np.array([], np.str_),
    "flag": np.array(True),
    "weights.hidden": np.arange(24, dtype=np.float32).reshape(2, 3, 4).T,
    "one": np.array([7]),
    "none": np.empty((3, 0)),
    **{f"unit.{number}.weights": np.array([np.nan, number]) for number in range(500)},
}


@pytest.mark.parametrize("data", [pack(ARRAYS), archive(__format__=1, **ARRAYS)], ids=["2", "1"])
def test_every_format_gives_the_arrays_back_as_they_were(data):
    state = unpack(data)
    assert state.keys() == ARRAYS.keys()
    for name, array in ARRAYS.items():
        np.testing.assert_array_equal(state[name], array, strict=True)
