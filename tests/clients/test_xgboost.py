"""XGBoost on the device against XGBoost on the CPU."""

import json

import numpy
import xgboost


def predictions_on(device):
    random = numpy.random.default_rng(0)
    x = random.integers(0, 20, (2000, 8)).astype("f")
    data = xgboost.DMatrix(x, x[:, 0] * x[:, 1] + x[:, 2] + random.random(2000))
    model = xgboost.train({"device": device, "max_depth": 4}, data, 10)
    # It goes back to the CPU, with only a warning, if it finds no device.
    assert json.loads(model.save_config())["learner"]["generic_param"]["device"].startswith(device)
    return model.predict(data)


def test_regression():
    numpy.testing.assert_allclose(predictions_on("cuda"), predictions_on("cpu"), 1e-3, 1e-2)
