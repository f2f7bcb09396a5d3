"""XGBoost on the device against XGBoost on the CPU."""

import json

import numpy
import pytest
import xgboost


def predictions_on(device, objective):
    random = numpy.random.default_rng(0)
    x = random.integers(0, 20, (2000, 8)).astype("f")
    labels = x[:, 0] * x[:, 1] + x[:, 2] + random.random(2000)
    data = xgboost.DMatrix(x, labels)
    if objective.startswith("rank"):
        data.set_info(label=labels // 80, group=[20] * 100)
    model = xgboost.train({"device": device, "objective": objective, "max_depth": 4}, data, 10)
    # It goes back to the CPU, with only a warning, if it finds no device.
    assert json.loads(model.save_config())["learner"]["generic_param"]["device"].startswith(device)
    return model.predict(data)


@pytest.mark.parametrize("objective", ["reg:squarederror", "rank:ndcg"])
def test_training(objective):
    results, expected = (predictions_on(device, objective) for device in ("cuda", "cpu"))
    numpy.testing.assert_allclose(results, expected, 1e-3, 1e-2)
