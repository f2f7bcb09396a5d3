// Which layouts cuFFT accepts, and transforms whose output lies on their input.
// nvcc: -lcufft
#include "corners.cuh"
#include <cufftXt.h>

cufftHandle plan;
int four[] = {4};

void plans() {
    int none[] = {0}, two_by_four[] = {2, 4}, two_by_two[] = {2, 2};
    STATUS(cufftPlanMany(&plan, 1, four, four, 1, 0, four, 1, 0, CUFFT_C2C, 1));
    STATUS(cufftPlanMany(&plan, 1, four, four, -1, 4, four, 1, 4, CUFFT_C2C, 1));
    STATUS(cufftPlanMany(&plan, 1, four, nullptr, 0, 0, nullptr, 0, 0, CUFFT_C2C, 2));
    STATUS(cufftPlanMany(&plan, 1, four, none, 1, 4, none, 1, 4, CUFFT_C2C, 2));
    STATUS(cufftPlanMany(&plan, 2, two_by_four, two_by_two, 1, 8, two_by_two, 1, 8, CUFFT_C2C, 1));
    STATUS(cufftPlanMany(&plan, 1, four, four, 1, 4, nullptr, 1, 4, CUFFT_C2C, 1));
    STATUS(cufftPlanMany(&plan, 1, four, nullptr, 1, 4, four, 2, 8, CUFFT_C2C, 1));
    STATUS(cufftPlanMany(&plan, 1, four, nullptr, 1, 4, four, 1, 4, CUFFT_C2C, 1));
    STATUS(cufftPlan1d(&plan, 4, CUFFT_C2C, 0));
    STATUS(cufftPlan1d(&plan, 1, CUFFT_R2C, 1));
}

int plan_typed(long long size, cudaDataType in, cudaDataType out, cudaDataType execution) {
    size_t work_size;
    CHECK(cufftCreate(&plan));
    return cufftXtMakePlanMany(plan, 1, &size, nullptr, 1, 1, in, nullptr, 1, 1, out, 1, &work_size, execution);
}

void types() {
    STATUS(plan_typed(6, CUDA_C_16F, CUDA_C_16F, CUDA_C_16F));
    STATUS(plan_typed(6, CUDA_C_16BF, CUDA_C_16BF, CUDA_C_16BF));
    STATUS(plan_typed(16, CUDA_R_32F, CUDA_C_32F, CUDA_R_32F));
    STATUS(plan_typed(16, CUDA_C_32F, CUDA_R_32F, CUDA_R_32F));
}

Floats ramp(int count) {
    Floats values(count);
    for (int i = 0; i < count; i++) values[i] = (i * 7 + 3) % 11;
    return values;
}

void in_place() {
    CHECK(cufftPlan1d(&plan, 4, CUFFT_R2C, 2));
    RESULT("padded rows", ramp(12), cufftExecR2C(plan, out, as_complex(out)));
    CHECK(cufftPlanMany(&plan, 1, four, four, 2, 1, four, 2, 1, CUFFT_R2C, 2));
    RESULT("interleaved", ramp(12), cufftExecR2C(plan, out, as_complex(out)));
    CHECK(cufftPlanMany(&plan, 1, four, four, 2, 1, four, 2, 1, CUFFT_C2R, 2));
    float *spectra = floats({19, 0, 25, 0, -6, -5, 5, 6, 5, 0, 5, 0});
    CHECK(cufftExecC2R(plan, as_complex(spectra), spectra));
    print_values("interleaved, back", to_host(spectra, 8));
    CHECK(cufftPlanMany(&plan, 1, four, four, 1, 4, four, 1, 3, CUFFT_R2C, 2));
    RESULT("rows without padding", ramp(12), cufftExecR2C(plan, out, as_complex(out)));
    CHECK(cufftPlanMany(&plan, 1, four, four, 2, 1, four, 1, 4, CUFFT_C2C, 2));
    RESULT("transposing", ramp(16), cufftExecC2C(plan, as_complex(out), as_complex(out), CUFFT_FORWARD));
}

void out_of_place() {
    CHECK(cufftPlanMany(&plan, 1, four, four, 1, 2, four, 1, 3, CUFFT_R2C, 3));
    RESULT("overlapping windows", Floats(18), cufftExecR2C(plan, floats(ramp(8)), as_complex(out)));
    CHECK(cufftPlan2d(&plan, 3, 1, CUFFT_R2C));
    RESULT("3 x 1", Floats(8, -1), cufftExecR2C(plan, floats(ramp(8)), as_complex(out)));
    CHECK(cufftPlan1d(&plan, 4, CUFFT_C2R, 1));
    RESULT("imaginary ends", Floats(4), cufftExecC2R(plan, as_complex(floats(ramp(6))), out));
    CHECK(cufftPlan2d(&plan, 2, 4, CUFFT_C2R));
    RESULT("not Hermitian", Floats(8), cufftExecC2R(plan, as_complex(floats(ramp(12))), out));
}

int main() { plans(), types(), in_place(), out_of_place(); }
