"""The two tensorflow families against results recorded from TensorFlow."""

import numpy as np
import pytest
import tenscale as ts
from tensorflow_cases import METHODS, RECORDING, samples


@pytest.mark.parametrize("method", METHODS)
def test_floats(on, method):
    got = samples(lambda x, size: on(ts.resize, x, size, method))
    tolerance = 0 if "nearest" in method else 2e-5
    np.testing.assert_allclose(got, np.load(RECORDING)[method], rtol=0, atol=tolerance)
