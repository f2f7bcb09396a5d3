"""Each of PyTorch's OpInfo operators on the cuda device against the CPU, forward and backward."""

import itertools
import os

import pytest
import torch
from torch.testing._internal.common_methods_invocations import op_db
from torch.utils._pytree import tree_leaves, tree_map

torch.set_num_threads(1)

SAMPLES = int(os.environ.get("OPINFO_SAMPLES", "4"))
TOLERANCES = {torch.float: 1e-3, torch.bfloat16: 4e-2}  # relative to a result's largest value

# Only the shapes can agree: the values are random or undefined.
UNDEFINED = """
bernoulli cauchy exponential geometric log_normal multinomial normal rand_like randint randint_like
randn randn_like uniform empty empty_like empty_permuted empty_strided new_empty new_empty_strided
resize_ resize_as_ nn.functional.alpha_dropout nn.functional.dropout nn.functional.dropout2d
nn.functional.dropout3d nn.functional.feature_alpha_dropout nn.functional.rrelu svd_lowrank
pca_lowrank
""".split()  # noqa: SIM905
# Which of several equal values wins is open, and with it the indices and the gradients.
TIED = "topk mode kthvalue median nanmedian sort argsort msort".split()  # noqa: SIM905
# These run on only one of the two devices, so there is nothing to compare.
ONE_SIDED = ("jiterator_", "torch._scaled_mm", "torch.ops.aten._flash", "torch.ops.aten._efficient")
ONE_SIDED += ("sparse.mm", "torch.ops.aten._scaled_dot_product_flash_attention_for_cpu")
# An H200 is beyond the tolerance in these too.
INACCURATE = (
    "grid_sampler_3d-bfloat16",
    "nn_functional_linear_cross_entropy_chunked_none-bfloat16",
)


def move(value, device, widen=False):
    """It keeps the storage's layout, since as_strided's samples look beyond their views."""
    if isinstance(value, torch.device) or (isinstance(value, str) and value == "cpu"):
        return device
    if value is torch.bfloat16 and widen:
        return torch.float
    if not torch.is_tensor(value):
        return value
    dtype = torch.float if widen and value.dtype is torch.bfloat16 else value.dtype
    plain = value.detach()
    if value.layout is torch.strided and not value.is_conj():
        size = value.untyped_storage().nbytes() // value.element_size()
        whole = plain.as_strided([size], [1], 0).to(device, dtype, copy=True)
        copy = whole.as_strided(value.shape, value.stride(), value.storage_offset())
    else:
        copy = plain.to(device, dtype, copy=True)
    return copy.detach().requires_grad_(value.requires_grad)


def evaluate(op, sample, device, widen=False):
    first, others, options = tree_map(
        lambda value: move(value, device, widen), (sample.input, sample.args, sample.kwargs)
    )
    if op.name == "tensor_split":  # Its indices must be on the CPU.
        others = sample.args
    result = op(first, *others, **options)
    if op.name in ("svd", "linalg.svd", "linalg.eigh", "linalg.eig"):  # whose signs are open
        result = invariants(op.name, result, first)
    results = [each for each in tree_leaves(result) if isinstance(each, (torch.Tensor, int, float))]
    inputs = [
        e for e in tree_leaves((first, others, options)) if getattr(e, "requires_grad", False)
    ]
    outputs = [each for each in results if getattr(each, "requires_grad", False)]
    if not inputs or not outputs:
        return results, []
    dense = [each.to_dense() for each in outputs]
    weights = [(torch.arange(e.numel()) % 4 + 1).view(e.shape).to(e) for e in dense]
    gradients = torch.autograd.grad(dense, inputs, weights, allow_unused=True)
    return results, [each for each in gradients if each is not None]


def invariants(name, result, matrix):
    if "svd" in name:
        u, s, v = result
        v, rank = v.mH if name == "svd" else v, s.shape[-1]
        return s, u[..., :rank] * s[..., None, :] @ v[..., :rank, :]
    eigenvalues, vectors = result
    return (vectors * eigenvalues[..., None, :] @ torch.linalg.inv(vectors)).real.to(matrix.dtype)


def agree(result, expected, tolerance):
    result, expected = (
        torch.as_tensor(each).detach().cpu().to_dense().to(torch.cdouble)
        for each in (result, expected)
    )
    finite = expected.abs()[expected.isfinite()]
    scale = max(finite.max().item() if finite.numel() else 0, 0.1)
    return result.shape == expected.shape and bool(
        torch.isclose(result, expected, 0, tolerance * scale, equal_nan=True).all()
    )


def is_random(op, sample):
    return (
        op.name in UNDEFINED
        or sample.kwargs.get("dropout_p", 0) > 0
        or ("fractional" in op.name and "_random_samples" not in sample.kwargs)
        or (op.name == "nn.functional.multi_head_attention_forward" and sample.args[9] > 0)
    )


def has_ties(op, sample):
    return op.name in TIED and sample.input.detach().unique().numel() < sample.input.numel()


def compare(op, sample, dtype):
    """For bfloat16, the CPU may round elsewhere than a GPU, so its wider result counts too."""
    own = evaluate(op, sample, "cuda")
    reference = evaluate(op, sample, "cpu")
    for index, part in enumerate(["result", "gradient"]):
        assert len(own[index]) == len(reference[index])
        for place, (result, expected) in enumerate(zip(own[index], reference[index])):
            if is_random(op, sample) or (
                has_ties(op, sample) and (index or place or "arg" in op.name)
            ):
                assert result.shape == expected.shape
                continue
            # In inference, only CUDA's batch norm returns statistics.
            is_cudas_alone = "batch_norm" in op.name and place and not expected.numel()
            if is_cudas_alone or agree(result, expected, TOLERANCES[dtype]):
                continue
            assert dtype is torch.bfloat16 and agree(
                result, evaluate(op, sample, "cpu", widen=True)[index][place], TOLERANCES[dtype]
            ), f"WRONG {part} {place} for {sample.summary()}:\n{result}\n{expected}"


def case(op, dtype):
    name = f"{op.formatted_name}-{str(dtype).removeprefix('torch.')}"
    inaccurate = pytest.mark.xfail(name in INACCURATE, reason="as on a GPU", raises=AssertionError)
    return pytest.param(op, dtype, id=name, marks=inaccurate)


CASES = [
    case(op, dtype)
    for op in op_db
    for dtype in TOLERANCES
    if all(op.supports_dtype(dtype, device) for device in ("cpu", "cuda"))
    and not op.name.startswith(ONE_SIDED)
]


@pytest.mark.parametrize(("op", "dtype"), CASES)
def test_operator(op, dtype):
    torch.manual_seed(0)
    backward = op.supports_autograd and all(
        dtype in op.supported_backward_dtypes(device) for device in ("cpu", "cuda")
    )
    samples = list(itertools.islice(op.sample_inputs("cpu", dtype, requires_grad=backward), 200))
    samples = [each for each in samples if each.kwargs.get("driver", "gels") == "gels"]  # lstsq's
    assert samples
    for sample in samples[:: -max(len(samples) // SAMPLES, 1)][:SAMPLES]:
        with torch.backends.cudnn.flags(enabled=True, allow_tf32=False):
            compare(op, sample, dtype)
