// Makes the kernel of blur.cu an operator, torch.ops.sample.blur.
#include <ATen/core/Tensor.h>
#include <c10/cuda/CUDAException.h>
#include <c10/cuda/CUDAStream.h>
#include <torch/library.h>

void launch_blur(const float *in, float *out, int n, cudaStream_t stream);

static at::Tensor blur(const at::Tensor &x) {
    TORCH_CHECK(x.is_cuda() && x.dim() == 1 && x.is_contiguous(), "blur takes a CUDA vector");
    at::Tensor y = x.new_empty(x.sizes());
    launch_blur(x.data_ptr<float>(), y.data_ptr<float>(), x.numel(), c10::cuda::getCurrentCUDAStream());
    C10_CUDA_KERNEL_LAUNCH_CHECK();
    return y;
}

TORCH_LIBRARY(sample, library) {
    library.def("blur", &blur);
}
