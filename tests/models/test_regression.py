import subprocess
import sys

import numpy as np
import pytest

from models.regression import linear
from models.regression.kernel import study as kernel
from models.regression.perceptron import study as perceptron
from models.regression.study import Sample


@pytest.mark.parametrize("method", [linear, perceptron], ids=["linear", "perceptron"])
def test_far_begins_a_quarter_of_the_range_outside_it(method):
    inputs = np.linspace(100, 200, 20)[:, None]
    sample = Sample(inputs, 3 * inputs[:, 0], ("x",), "y")
    _, state = method.run(sample, method.Settings(), lambda done: None)
    _, far = method.predict(state, np.array([[74.0], [76], [224], [226]]))
    assert far.tolist() == [True, False, False, True]


def test_the_methods_load_without_the_heavy_libraries():
    names = ", ".join(each.__name__ for each in (linear, kernel, perceptron))
    code = f"import sys, {names}; assert not {{'scipy', 'sklearn'}} & set(sys.modules)"
    subprocess.run([sys.executable, "-c", code], check=True)
