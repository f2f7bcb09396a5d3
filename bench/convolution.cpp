// Times cuDNN's convolutions against oneDNN called directly, in alternation, on layers of
// ResNet-50. Both start and end with the same plain tensors. docs/cudnn.md gives the commands.
#include <algorithm>
#include <chrono>
#include <cmath>
#include <cstdio>
#include <cuda_runtime_api.h>
#include <cudnn.h>
#include <dnnl.hpp>
#include <thread>

using dnnl::memory;
using Tag = memory::format_tag;
enum Pass { DATA, FILTER, FORWARD }; // each is the index of its result among x, w and y
const int BATCH = 32, ROUNDS = 5;

struct Layer {
    int inputs, outputs, size, taps;
};

static const dnnl::engine engine(dnnl::engine::kind::cpu, 0);

// The convolution in the layouts that oneDNN prefers, with the reorders to them and back.
struct Direct {
    dnnl::stream stream{engine};
    std::vector<std::pair<dnnl::primitive, std::unordered_map<int, memory>>> steps;

    template <class Primitive, class... Arguments>
    static typename Primitive::primitive_desc describe(Arguments... arguments)
    {
#if DNNL_VERSION_MAJOR >= 3
        return {engine, arguments...};
#else
        return {typename Primitive::desc(arguments...), engine};
#endif
    }

    template <class Primitive, class... Arguments>
    static typename Primitive::primitive_desc
    describe_gradient(const dnnl::convolution_forward::primitive_desc &hint, Arguments... arguments)
    {
#if DNNL_VERSION_MAJOR >= 3
        return {engine, arguments..., hint};
#else
        return {typename Primitive::desc(arguments...), engine, hint};
#endif
    }

    Direct(Pass pass, const std::vector<memory> &plain, const memory::dims sizes[], int pad)
    {
        auto any = [&](int i) { return memory::desc(sizes[i], memory::data_type::f32, Tag::any); };
        const auto direct = dnnl::algorithm::convolution_direct;
        const memory::dims ones = {1, 1}, pads = {pad, pad};
        auto forward = describe<dnnl::convolution_forward>(
            dnnl::prop_kind::forward_training, direct, any(0), any(1), any(2), ones, pads, pads);
        dnnl::primitive_desc_base chosen = forward;
        if (pass == DATA)
            chosen = describe_gradient<dnnl::convolution_backward_data>(
                forward, direct, any(0), any(1), any(2), ones, pads, pads);
        if (pass == FILTER)
            chosen = describe_gradient<dnnl::convolution_backward_weights>(
                forward, direct, any(0), any(1), any(2), ones, pads, pads);
        const int names[] = {pass == DATA ? DNNL_ARG_DIFF_SRC : DNNL_ARG_SRC,
                             pass == FILTER ? DNNL_ARG_DIFF_WEIGHTS : DNNL_ARG_WEIGHTS,
                             pass == FORWARD ? DNNL_ARG_DST : DNNL_ARG_DIFF_DST};
        std::unordered_map<int, memory> arguments;
        for (int i = 0; i < 3; i++) {
            memory::desc layout = chosen.query_md(dnnl::query::exec_arg_md, names[i]);
            arguments[names[i]] = layout == plain[i].get_desc() ? plain[i] : memory(layout, engine);
            if (i != pass)
                reorder(plain[i], arguments[names[i]]);
        }
        steps.push_back({dnnl::primitive(chosen.get()), arguments});
        reorder(arguments[names[pass]], plain[pass]);
    }

    void reorder(const memory &from, const memory &to)
    {
        if (from != to)
            steps.push_back({dnnl::reorder(from, to), {{DNNL_ARG_FROM, from}, {DNNL_ARG_TO, to}}});
    }

    void run()
    {
        for (auto &step : steps)
            step.first.execute(stream, step.second);
        stream.wait();
    }
};

static void require(int status)
{
    if (status)
        throw std::runtime_error("a call failed with status " + std::to_string(status));
}

// With one thread on a busy machine, the processor's time is steadier than the clock's.
static clockid_t timer = CLOCK_MONOTONIC;

static double now()
{
    timespec time;
    clock_gettime(timer, &time);
    return double(time.tv_sec) * 1e3 + double(time.tv_nsec) / 1e6;
}

template <class Work> static double milliseconds(Work work)
{
    // The other side's threads spin for a while before they sleep.
    std::this_thread::sleep_for(std::chrono::milliseconds(20));
    double start = now();
    work();
    return now() - start;
}

static double compare(cudnnHandle_t handle, Layer layer, bool channels_last, Pass pass)
{
    const memory::dims sizes[] = {{BATCH, layer.inputs, layer.size, layer.size},
                                  {layer.outputs, layer.inputs, layer.taps, layer.taps},
                                  {BATCH, layer.outputs, layer.size, layer.size}};
    std::vector<memory> plain;
    void *data[3];
    for (int i = 0; i < 3; i++) {
        memory::desc layout(sizes[i], memory::data_type::f32,
                            channels_last ? Tag::nhwc : Tag::nchw);
        plain.emplace_back(layout, engine);
        auto *values = static_cast<float *>(plain[i].get_data_handle());
        for (size_t j = 0; j < layout.get_size() / sizeof(float); j++)
            values[j] = float(j * j % 7) - 2;
        require(cudaMalloc(&data[i], layout.get_size()));
        require(cudaMemcpy(data[i], values, layout.get_size(), cudaMemcpyHostToDevice));
    }
    auto format = channels_last ? CUDNN_TENSOR_NHWC : CUDNN_TENSOR_NCHW;
    const auto FLOAT = CUDNN_DATA_FLOAT;
    int pad = layer.taps / 2;
    cudnnTensorDescriptor_t x, y;
    cudnnFilterDescriptor_t w;
    cudnnConvolutionDescriptor_t how;
    require(
        cudnnCreateTensorDescriptor(&x) || cudnnCreateTensorDescriptor(&y) ||
        cudnnCreateFilterDescriptor(&w) || cudnnCreateConvolutionDescriptor(&how) ||
        cudnnSetTensor4dDescriptor(x, format, FLOAT, BATCH, layer.inputs, layer.size, layer.size) ||
        cudnnSetTensor4dDescriptor(y, format, FLOAT, BATCH, layer.outputs, layer.size,
                                   layer.size) ||
        cudnnSetFilter4dDescriptor(w, FLOAT, format, layer.outputs, layer.inputs, layer.taps,
                                   layer.taps) ||
        cudnnSetConvolution2dDescriptor(how, pad, pad, 1, 1, 1, 1, CUDNN_CROSS_CORRELATION, FLOAT));
    auto through_cudnn = [&] {
        const float one = 1, zero = 0;
        require(pass == FORWARD ? cudnnConvolutionForward(handle, &one, x, data[0], w, data[1], how,
                                                          {}, nullptr, 0, &zero, y, data[2])
                : pass == DATA
                    ? cudnnConvolutionBackwardData(handle, &one, w, data[1], y, data[2], how, {},
                                                   nullptr, 0, &zero, x, data[0])
                    : cudnnConvolutionBackwardFilter(handle, &one, x, data[0], y, data[2], how, {},
                                                     nullptr, 0, &zero, w, data[1]));
        require(cudaDeviceSynchronize());
    };
    Direct direct(pass, plain, sizes, pad);
    double theirs = INFINITY, ours = INFINITY;
    for (int round = 0; round < ROUNDS; round++) {
        theirs = std::min(theirs, milliseconds([&] { direct.run(); }));
        ours = std::min(ours, milliseconds(through_cudnn));
    }
    std::vector<float> result(plain[pass].get_desc().get_size() / sizeof(float));
    require(cudaMemcpy(result.data(), data[pass], result.size() * sizeof(float),
                       cudaMemcpyDeviceToHost));
    if (!std::equal(result.begin(), result.end(),
                    static_cast<float *>(plain[pass].get_data_handle())))
        throw std::runtime_error("the results differ");
    for (void *each : data)
        require(cudaFree(each));
    printf("  %5.1f / %5.1f ms = %.2f", ours, theirs, ours / theirs);
    return ours / theirs;
}

int main(int argc, char **argv)
{
    if (argc > 1 && argv[1] == std::string("--cpu-time"))
        timer = CLOCK_PROCESS_CPUTIME_ID;
    cudnnHandle_t handle;
    require(cudnnCreate(&handle));
    double logs = 0, worst = 0, count = 0;
    printf("%-26s %-24s %-24s %s\n", "cuDNN / oneDNN", "forward", "data gradient",
           "filter gradient");
    for (Layer layer :
         {Layer{64, 64, 56, 3}, {256, 256, 14, 3}, {512, 512, 7, 3}, {512, 128, 28, 1}}) {
        for (bool channels_last : {false, true}) {
            printf("%dx%d %3d to %3d at %2d %s", layer.taps, layer.taps, layer.inputs,
                   layer.outputs, layer.size, channels_last ? "NHWC" : "NCHW");
            for (Pass pass : {FORWARD, DATA, FILTER}) {
                double ratio = compare(handle, layer, channels_last, pass);
                logs += std::log(ratio), worst = std::max(worst, ratio), count++;
            }
            puts("");
        }
    }
    printf("geometric mean %.2f, worst %.2f\n", std::exp(logs / count), worst);
}
