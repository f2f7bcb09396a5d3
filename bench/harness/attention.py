"""One call of PyTorch's flash-attention kernel, for `cold-start compile --kernel flash`."""

from importlib import import_module

torch = import_module("torch")
attention = import_module("torch.nn.attention")
attend = torch.nn.functional.scaled_dot_product_attention

torch.manual_seed(0)
inputs = [torch.randn(2, 4, 128, 64).half() for _ in range(3)]
with attention.sdpa_kernel(attention.SDPBackend.FLASH_ATTENTION):
    got = attend(*(x.cuda() for x in inputs), is_causal=True)
want = attend(*(x.float() for x in inputs), is_causal=True)
torch.testing.assert_close(got.cpu().float(), want, atol=1e-2, rtol=0)
