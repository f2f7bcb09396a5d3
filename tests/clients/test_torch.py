"""PyTorch's cuda device against its CPU. Either build passes: with PTX, or on its CPU kernels."""

import copy
import ctypes
import gc
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor

import pytest
import torch
import torch.nn.functional as F
from torch import nn
from torch.nn.attention import SDPBackend, sdpa_kernel

torch.backends.cudnn.allow_tf32 = False


def values(*shape, seed=0):
    return torch.randn(*shape, generator=torch.Generator().manual_seed(seed + sum(shape)))


def assert_near(results, expected, tolerance):
    """The tolerance is relative to each tensor's largest value."""
    for result, wanted in zip(results, expected, strict=True):
        assert result.is_cuda
        result, wanted = (each.detach().cpu().to_dense().double() for each in (result, wanted))
        limit = tolerance * wanted.abs().max().item()
        torch.testing.assert_close(result, wanted, rtol=0, atol=limit)


def with_gradients(function, inputs, others=()):
    inputs = [each.detach().requires_grad_() for each in inputs]
    result = function(*inputs)
    result = result[0] if isinstance(result, tuple) else result
    return [result, *torch.autograd.grad(result.float().square().sum(), [*inputs, *others])]


def positive(x):
    return x @ x.T + len(x) * torch.eye(len(x), device=x.device)


FUNCTIONS = {
    "arithmetic": lambda x: [x * 2 + 1, x.exp(), F.gelu(x), x % 0.7, 2**x, torch.special.i0(x)],
    "reductions": lambda x: [x.sum(), x.mean(0), x.amax(1), x.argmax(), x.var(1), x.norm()],
    "indexing": lambda x: [x[[3, 1]], x[x > 0], x.T.contiguous(), torch.cat([x, x[:2]])],
    "order": lambda x: [x.cumsum(0), x.sort()[0], x.topk(5)[0], x.round().unique()],
    "products": lambda x: [x @ x, x[0] @ x, x.double() @ x[0].double(), x[None] @ x[None]],
    "fft": lambda x: [torch.view_as_real(torch.fft.rfft2(x))],
    "half_fft": lambda x: [
        torch.fft.fft(x.sign()[:, :2].half() if x.is_cuda else x.sign()[:, :2]).real
    ],
    "linalg": lambda x: [f(positive(x)) for f in (torch.inverse, torch.linalg.cholesky)],
    "svd": lambda x: [torch.linalg.svdvals(x), torch.linalg.eigvalsh(positive(x))],
    "sparse": lambda x: [x.relu().to_sparse_csr() @ x, x.relu().to_sparse().mul_(2).coalesce()],
    "resized_out": lambda x: [torch.add(x, 1, out=x.new_empty(0)), x.clone().t_().add_(x)],
}


@pytest.mark.parametrize("name", FUNCTIONS)
def test_functions(name):
    x = values(32, 32)
    assert_near(FUNCTIONS[name](x.cuda()), FUNCTIONS[name](x), 1e-4)


MODULES = {
    "convolution": (lambda: nn.Conv2d(4, 6, 3, stride=2, groups=2), (2, 4, 9, 9)),
    "transposed": (lambda: nn.ConvTranspose1d(4, 2, 3), (2, 4, 9)),
    "batch_norm": (lambda: nn.Sequential(nn.BatchNorm2d(4), nn.Softplus()), (3, 4, 5, 5)),
    "rms_norm": (lambda: nn.Sequential(nn.RMSNorm(16), nn.Softplus()), (3, 4, 16)),
    "lstm": (lambda: nn.LSTM(8, 6, 2, bidirectional=True), (5, 2, 8)),
    "lstm_cell": (lambda: nn.LSTMCell(8, 6), (3, 8)),
    "gru_cell": (lambda: nn.GRUCell(8, 6), (3, 8)),
}


@pytest.mark.parametrize("name", MODULES)
def test_modules(name):
    make, shape = MODULES[name]
    torch.manual_seed(0)
    module, x = make(), values(*shape)
    twin = copy.deepcopy(module).cuda()
    results = with_gradients(twin, [x.cuda()], twin.parameters())
    assert_near(results, with_gradients(module, [x], module.parameters()), 1e-3)


@pytest.mark.parametrize(
    ("backend", "dtype", "options"),
    [
        (SDPBackend.MATH, torch.float, {"is_causal": True}),
        (SDPBackend.EFFICIENT_ATTENTION, torch.float, {"is_causal": True}),
        (SDPBackend.EFFICIENT_ATTENTION, torch.float, {"attn_mask": values(40, 40)}),
        (SDPBackend.FLASH_ATTENTION, torch.half, {"is_causal": True, "enable_gqa": True}),
        (SDPBackend.CUDNN_ATTENTION, torch.half, {"is_causal": True, "enable_gqa": True}),
        (SDPBackend.CUDNN_ATTENTION, torch.half, {"attn_mask": values(40, 40)}),
    ],
)
def test_attention(backend, dtype, options):
    def attend(*inputs):
        own = {k: v.to(inputs[0]) if torch.is_tensor(v) else v for k, v in options.items()}
        return F.scaled_dot_product_attention(*inputs, **own)

    heads = [4, *[2 if "enable_gqa" in options else 4] * 2]
    inputs = [values(2, count, 40, 32, seed=i).to(dtype) for i, count in enumerate(heads)]
    expected = with_gradients(attend, [each.float() for each in inputs])
    with sdpa_kernel(backend):
        results = with_gradients(attend, [each.cuda() for each in inputs])
    assert_near(results, expected, 1e-3 if dtype is torch.float else 1e-2)


@pytest.mark.parametrize(
    "backend",
    [SDPBackend.EFFICIENT_ATTENTION, SDPBackend.FLASH_ATTENTION, SDPBackend.CUDNN_ATTENTION],
)
def test_attention_drops_the_same_weights_in_both_passes(backend):
    """The result is linear in the values, so their gradient gives it back."""
    query, key, value = (
        values(1, 2, 64, 32, seed=i).half().cuda().requires_grad_() for i in range(3)
    )
    with sdpa_kernel(backend):
        result = F.scaled_dot_product_attention(query, key, value, dropout_p=0.5)
    result.sum().backward()
    assert not torch.allclose(result, F.scaled_dot_product_attention(query, key, value), atol=0.1)
    total = (value.grad.float() * value).sum().item()
    assert total == pytest.approx(result.float().sum().item(), abs=0.1)


def test_cudas_own_types_and_options():
    numbers = torch.tensor([0, 3, 3, 1, 7], dtype=torch.int).cuda()
    counts = torch.histc(numbers, 4, 0, 3)
    assert (counts.dtype, counts.tolist()) == (torch.int, [1, 1, 0, 2])
    assert (numbers > 1).abs().tolist() == [False, True, True, False, True]
    assert (numbers > 1).diag().trace().item() == 3
    assert torch.tensor([1j, torch.nan, 2]).cuda().nansum().item() == 2 + 1j
    factors, pivots = torch.linalg.lu_factor(torch.tensor([[1.0, 2], [3, 4]]).cuda(), pivot=False)
    assert (factors.tolist(), pivots.tolist()) == ([[1, 2], [3, -2]], [1, 2])


def test_results_for_the_backward_pass_are_cudas():
    x = values(4, 8).cuda()
    _, mean, _ = torch.native_layer_norm(x.half(), [8], None, None, 1e-5)
    assert mean.dtype is torch.float
    assert_near([mean], [x.half().float().mean(1, keepdim=True)], 1e-6)
    indices, offsets = torch.tensor([0, 1, 2, 3, 1]).cuda(), torch.tensor([0, 2, 2]).cuda()
    _, bags, _, maxima = torch.embedding_bag(x, indices, offsets)
    assert (bags.tolist(), maxima.numel()) == ([0, 0, 2, 2, 2], 0)


def test_results_have_cudas_strides():
    image = values(2, 4, 6, 6).cuda().to(memory_format=torch.channels_last)
    assert F.pad(image, [1] * 4, "reflect").is_contiguous()
    assert F.channel_shuffle(image, 2).is_contiguous()
    assert torch.linalg.svd(image[0, 0]).Vh.is_contiguous()
    volume = values(2, 4, 4, 4, 4).cuda().to(memory_format=torch.channels_last_3d)
    assert F.conv3d(volume, volume, padding=1).is_contiguous(memory_format=torch.channels_last_3d)


def test_autograds_zeros_without_memory():
    x = values(3, 3).cuda().requires_grad_()
    x.T.sgn().backward(torch.ones_like(x))
    assert not x.grad.any()


def test_a_lacking_operator_spoils_nothing():
    try:
        packed = torch._convert_weight_to_int4pack(torch.zeros(64, 64).byte().cuda(), 2)
    except NotImplementedError as error:
        assert "_convert_weight_to_int4pack needs PyTorch's own CUDA kernels" in str(error)
    else:
        assert not packed.any()
    assert torch.ones(2).cuda().sum().item() == 2


def test_a_graph_that_is_never_launched():
    """Here it is that of the backward pass."""
    x, layer = values(4, 8).cuda(), nn.Linear(8, 8).cuda()
    expected = layer(x).detach()
    assert_near([torch.cuda.make_graphed_callables(layer, (x,))(x)], [expected], 1e-6)
    del layer
    gc.collect()


def test_streams_given_by_their_handles():
    for own in [torch.cuda.Stream() for _ in range(4)]:
        with torch.cuda.stream(torch.cuda.ExternalStream(own.cuda_stream)):
            assert torch.cuda.current_stream().cuda_stream == own.cuda_stream
            assert torch.ones(3, device="cuda").sum().item() == 3


def test_a_tensor_outlives_its_stream():
    driver, handle = ctypes.CDLL("libcuda.so.1"), ctypes.c_void_p()
    torch.ones(1, device="cuda")
    assert driver.cuStreamCreate(ctypes.byref(handle), 0) == 0
    with torch.cuda.stream(torch.cuda.ExternalStream(handle.value)):
        x = torch.ones(3, device="cuda")
    assert driver.cuStreamDestroy_v2(handle) == 0
    assert x.sum().item() == 3


def test_accumulating_by_index():
    """CUDA's kernel reads an index past the last, which is in the padding of its pool."""
    sums, places = torch.zeros(3).cuda(), torch.tensor([1, 1]).cuda()
    assert sums.index_put_((places,), torch.ones(2).cuda(), accumulate=True).tolist() == [0, 2, 0]


@pytest.mark.parametrize("dtype", [torch.bfloat16, torch.uint8])
def test_reducing_into_the_last_of_an_odd_number_of_small_elements(dtype):
    """CUDA's kernel works on the word around the element, which ends in the padding of its pool."""
    most, places = torch.zeros(5, dtype=dtype).cuda(), torch.tensor([4, 4, 0]).cuda()
    most.scatter_reduce_(0, places, torch.tensor([3, 7, 2], dtype=dtype).cuda(), "amax")
    assert most.tolist() == [2, 0, 0, 0, 7]


def test_starting_gives_no_warning():
    program = "import torch, warnings; warnings.simplefilter('error'); torch.ones(1).cuda().exp()"
    subprocess.run([sys.executable, "-c", program], check=True)


def test_attention_over_packed_sequences_into_a_given_tensor():
    varlen = pytest.importorskip("torch.nn.attention.varlen")
    if not hasattr(varlen, "varlen_attn_out"):
        pytest.skip("this PyTorch lacks varlen_attn_out")
    x, starts = values(50, 2, 32).half(), torch.tensor([0, 20, 50], dtype=torch.int).cuda()
    parts = [part.float().transpose(0, 1) for part in x.split([20, 30])]
    expected = torch.cat([F.scaled_dot_product_attention(*[part] * 3) for part in parts], 1)
    result = torch.empty_like(x, device="cuda")
    varlen.varlen_attn_out(result, *[x.cuda()] * 3, starts, starts, 30, 30)
    assert_near([result], [expected.transpose(0, 1)], 1e-2)


def losses_of(device, autocast=False, **options):
    torch.manual_seed(0)
    layer = nn.TransformerEncoderLayer(32, 2, 64, 0.0, "gelu", batch_first=True)
    model = nn.Sequential(nn.Embedding(20, 32), layer, nn.Linear(32, 20)).to(device)
    tokens = torch.randint(20, (4, 16)).to(device)
    optimizer = torch.optim.AdamW(model.parameters(), 1e-2, **options)
    scaler, losses = torch.amp.GradScaler(device, 16.0, enabled=autocast), []
    for _ in range(4):
        with torch.autocast(device, torch.half, enabled=autocast):
            logits = model(tokens)
            losses.append(F.cross_entropy(logits.mT, tokens.roll(1, 1)))
        assert logits.dtype is (torch.half if autocast else torch.float)
        optimizer.zero_grad()
        scaler.scale(losses[-1]).backward()
        scaler.step(optimizer)
        scaler.update()
    return losses


@pytest.mark.parametrize("options", [{}, {"fused": True}, {"autocast": True}])
def test_training(options):
    assert_near(
        losses_of("cuda", **options), losses_of("cpu"), 1e-2 if "autocast" in options else 1e-3
    )


def test_a_padded_batch_takes_the_encoders_fast_path():
    torch.manual_seed(0)
    model = nn.TransformerEncoder(nn.TransformerEncoderLayer(16, 2, batch_first=True), 1).eval()
    x, padding = values(2, 5, 16), torch.arange(5) >= torch.tensor([[5], [3]])
    with torch.no_grad():
        expected = model(x, src_key_padding_mask=padding)
        assert_near([model.cuda()(x.cuda(), src_key_padding_mask=padding.cuda())], [expected], 1e-3)


def test_the_steps_of_sync_batch_norm():
    x, weight, grad = values(6, 3, 4), values(3), values(6, 3, 4, seed=1)
    expected = F.batch_norm(x.requires_grad_(), None, None, weight, training=True)
    x_there, weight, grad = x.detach().cuda(), weight.cuda(), grad.cuda()
    stats = zip(*(torch.batch_norm_stats(part, 1e-5) for part in x_there.split([2, 4])))
    counts = torch.tensor([8.0, 16.0], device="cuda")
    running = [torch.zeros(3, device="cuda") for _ in range(2)]
    both = torch.batch_norm_gather_stats_with_counts(
        x_there, *map(torch.stack, stats), *running, 1.0, 1e-5, counts
    )
    sums = torch.batch_norm_backward_reduce(grad, x_there, *both, weight, True, False, False)[:2]
    results = [
        torch.batch_norm_elemt(x_there, weight, None, *both, 1e-5),
        torch.batch_norm_backward_elemt(grad, x_there, *both, weight, *sums, counts.int()),
        running[1],
    ]
    assert_near(
        results, [expected, *torch.autograd.grad(expected, x, grad.cpu()), x.var((0, 2))], 1e-4
    )


def test_mixing_devices_is_an_error():
    x = torch.ones(3, device="cuda")
    with pytest.raises(RuntimeError, match="same device"):
        x + torch.ones(3)
    assert (x * torch.tensor(2.0))[torch.tensor([0])].item() == 2


def test_generators():
    def draw(generator=None):
        return torch.rand(1000, device="cuda", generator=generator).tolist()

    torch.manual_seed(1)
    on_cpu, first, state = torch.get_rng_state(), draw(), torch.cuda.get_rng_state()
    second, dropped = draw(), F.dropout(torch.ones(4000, device="cuda"), 0.25)
    assert first != second
    assert torch.equal(on_cpu, torch.get_rng_state())
    assert dropped.eq(0).float().mean().item() == pytest.approx(0.25, abs=0.04)
    torch.cuda.set_rng_state(state)
    assert draw() == second
    assert torch.equal(F.dropout(torch.ones(4000, device="cuda"), 0.25), dropped)
    assert draw(torch.Generator("cuda").manual_seed(1)) == first


def test_streams_and_events():
    side, x = torch.cuda.Stream(), values(1000)
    begun, copied = (torch.cuda.Event(enable_timing=True) for _ in range(2))
    there, pinned = torch.zeros(1000, device="cuda"), x.pin_memory()
    side.wait_stream(torch.cuda.current_stream())
    with torch.cuda.stream(side):
        begun.record()
        torch.cuda._sleep(1_000_000)
        there.copy_(pinned, non_blocking=True)
        copied.record()
    copied.wait()
    assert_near([there * 2], [x * 2], 0)
    assert begun.elapsed_time(copied) > 0


def test_a_graph_trains_and_draws_anew():
    torch.manual_seed(0)
    model, x = nn.Linear(8, 2).cuda(), values(4, 8).cuda()
    twin = copy.deepcopy(model)
    optimizers = [torch.optim.SGD(each.parameters(), 0.1) for each in (model, twin)]

    def step(module, optimizer):
        optimizer.zero_grad()
        loss = module(x).softmax(1)[:, 0].sum()
        loss.backward()
        optimizer.step()
        return loss.detach()

    side, graph = torch.cuda.Stream(), torch.cuda.CUDAGraph()
    side.wait_stream(torch.cuda.current_stream())
    with torch.cuda.stream(side):
        step(model, optimizers[0])
    torch.cuda.current_stream().wait_stream(side)
    step(twin, optimizers[1])
    with torch.cuda.graph(graph):
        loss, noise = step(model, optimizers[0]), torch.rand(8, device="cuda")
    seen = set()
    for _ in range(3):
        x += 0.5
        graph.replay()
        assert_near([loss, model.weight], [step(twin, optimizers[1]), twin.weight], 1e-5)
        seen.add(tuple(noise.tolist()))
    assert len(seen) == 3


def test_threads_take_turns_in_one_stream():
    x = torch.zeros(1 << 16, device="cuda")
    with ThreadPoolExecutor(4) as threads:
        list(threads.map(x.add_, [1] * 200))
    assert x.eq(200).all()


def test_running_out_of_memory():
    with pytest.raises(torch.OutOfMemoryError):
        torch.empty(1 << 40, device="cuda")
    assert torch.ones(4, device="cuda").sum().item() == 4


def test_a_loader_with_a_worker():
    x = values(64, 4)
    loader = torch.utils.data.DataLoader(x, 16, num_workers=1, pin_memory=True)
    assert_near([torch.cat([batch.cuda(non_blocking=True) for batch in loader])], [x], 0)


def test_a_second_device():
    if torch.cuda.device_count() < 2:
        pytest.skip("needs --devices 2")
    x = values(8, 8)
    result = (x.cuda(0) * 2).T.to("cuda:1", torch.double) + 1
    assert result.device.index == 1
    assert_near([result], [x.T * 2 + 1], 1e-6)


def test_the_profiler_shows_kernels():
    x = values(64).cuda()
    with torch.profiler.profile() as profile:
        x.exp()
        torch.cuda.synchronize()
    on_device = [
        e.name for e in profile.events() if e.device_type == torch.autograd.DeviceType.CUDA
    ]
    assert any("exp" in name for name in on_device)


def test_compile_into_a_graph():
    compiled = torch.compile(lambda x: (x @ x).relu() + 1, mode="reduce-overhead")
    for seed in range(3):
        x = values(8, 8, seed=seed)
        assert_near([compiled(x.cuda())], [(x @ x).relu() + 1], 1e-3)


def test_compile():
    def function(x):
        return F.layer_norm(F.gelu(x @ x * 0.1), (64,)).tanh()

    x = values(64, 64)
    assert_near(
        with_gradients(torch.compile(function), [x.cuda()]), with_gradients(function, [x]), 1e-3
    )
