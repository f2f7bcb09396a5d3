/* Whose a file is. */
#include "base/origin.h"
#include "tests/unit/unit.h"

#include <sys/stat.h>

UNIT_TEST(a_framework_is_at_the_top_of_the_installed_packages)
{
    ck_assert(origin_is_framework("/v/site-packages/torch/lib/libc10_cuda.so"));
    ck_assert(origin_is_framework("/torch/dist-packages/torch/lib/libc10_cuda.so"));
    ck_assert(!origin_is_framework("/v/site-packages/mine/torch/kernels.so"));
    ck_assert(!origin_is_framework("/v/site-packages/torch_mine/kernels.so"));
    ck_assert(origin_is_package("/v/site-packages/torch_mine/kernels.so"));
}

UNIT_TEST(elsewhere_a_framework_needs_its_own_record_beside_it)
{
    ck_assert_int_eq(mkdir("torch", 0700), 0);
    ck_assert(!origin_is_framework("./torch/torch/lib/libc10_cuda.so"));
    ck_assert_int_eq(mkdir("torch/torch-2.16.0.dist-info", 0700), 0);
    ck_assert(origin_is_framework("./torch/torch/lib/libc10_cuda.so"));
    ck_assert(origin_is_package("./torch/torch/lib/libc10_cuda.so"));
    ck_assert(!origin_is_framework("./torch/cuda/kernels.cu"));
    ck_assert(!origin_is_package("./torch/cuda/kernels.cu"));
}
