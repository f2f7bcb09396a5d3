"""These pass on a GPU. `hostwarp check pytest` fails one of them; see docs/pytorch-guide.md."""

from pathlib import Path

import torch
from torch.utils.cpp_extension import load

HERE = Path(__file__).parent
load("blur", [HERE / "binding.cpp", HERE / "blur.cu"], is_python_module=False)


def test_blur():
    x = torch.linspace(0, 1, 1000, device="cuda")
    y = torch.ops.sample.blur(x)
    expected = torch.nn.functional.avg_pool1d(x[None], 3, stride=1, padding=1)[0]
    torch.testing.assert_close(y, expected)


def test_a_part_of_a_larger_tensor():
    x = torch.tensor([3.0, 3.0, 3.0, 0.0], device="cuda")
    assert torch.ops.sample.blur(x[:3]).tolist() == [2, 3, 2]
