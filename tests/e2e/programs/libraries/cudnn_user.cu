// Uses of cuDNN that no recording can show. The argument names one.
#include "cudnn_graph.cuh"
#include <dirent.h>
#include <random>
#include <sys/resource.h>
#include <sys/wait.h>
#include <thread>

cudnnHandle_t &handle = Graph::handle;

struct Layer {
    Sizes x, w, padding, strides, dilations;
    Layout layout = NCHW;
};

struct Convolution {
    cudnnConvolutionDescriptor_t how;
    std::vector<Tensor> of; // x, w and y
    Convolution(const Layer &layer, cudnnDataType_t type = FLOAT, double unit = 1) {
        CHECK(cudnnCreateConvolutionDescriptor(&how));
        CHECK(cudnnSetConvolutionNdDescriptor(how, layer.padding.size(), layer.padding.data(), layer.strides.data(),
                                              layer.dilations.data(), CUDNN_CROSS_CORRELATION, type));
        CHECK(cudnnSetConvolutionGroupCount(how, layer.x[1] / layer.w[1]));
        of = {{layer.x, 1, unit, type, layer.layout}, {layer.w, 2, unit, type, layer.layout == NHWC ? NHWC : NCHW}};
        Sizes y = layer.x;
        CHECK(cudnnGetConvolutionNdForwardOutputDim(how, of[0].descriptor, of[1].filter(), y.size(), y.data()));
        of.push_back({y, 3, unit, type, layer.layout});
    }
    void run(int result, const Tensor &out, cudnnHandle_t with = handle) {
        static const double wide[] = {1, 0};
        const void *a = out.type == FLOAT ? (void *)&one : wide, *b = wide + 1;
        auto w = of[1].filter();
        CHECK(result == 0   ? cudnnConvolutionBackwardData(with, a, w, of[1].data, T(of[2]), how, {}, nullptr, 0, b, T(out))
              : result == 1 ? cudnnConvolutionBackwardFilter(with, a, T(of[0]), T(of[2]), how, {}, nullptr, 0, b, w, out.data)
                            : cudnnConvolutionForward(with, a, T(of[0]), w, of[1].data, how, {}, nullptr, 0, b, T(out)));
    }
    Doubles result(int which) {
        Tensor out = of[which];
        CHECK(cudaMalloc(&out.data, out.span * sizeof(double)));
        run(which, out.set({NAN}));
        return out.get();
    }
};
const Layer usual = {{8, 32, 28, 28}, {32, 32, 3, 3}, {1, 1}, {1, 1}, {1, 1}};

// Floats go through oneDNN and doubles through plain loops. Sums of whole numbers are exact in both.
void shapes(int count) {
    std::mt19937 random(1);
    auto pick = [&](Sizes choices) { return choices[random() % choices.size()]; };
    int wrong = 0;
    for (int trial = 0; trial < count; trial++) {
        int groups = pick({1, 1, 1, 2, 17}), dimensions = pick({1, 2, 2, 3}), most = groups > 2 || dimensions == 3 ? 4 : 33;
        int inputs = pick({1, 3, 16, most}), outputs = pick({1, 5, 16, most});
        Layer layer = {{pick({1, 2, 3}), groups * inputs}, {groups * outputs, inputs}, {}, {}, {}, Layout(pick({NCHW, NHWC, GAPS}))};
        for (int i = 0; i < dimensions; i++) {
            int taps = pick({1, 1, 2, 3, 5}), dilation = pick({1, 1, 2, 3}), padding = pick({0, 0, 1, 2, 6});
            layer.w.push_back(taps), layer.dilations.push_back(dilation), layer.padding.push_back(dimensions == 3 ? padding % 4 : padding);
            layer.strides.push_back(pick({1, 1, 2, 4}));
            layer.x.push_back(std::max((taps - 1) * dilation + 1 - 2 * layer.padding[i], 1) + pick({0, 1, 4, dimensions == 3 ? 2 : 13}));
        }
        Convolution narrow(layer), wide(layer, DOUBLE);
        for (int result = 0; result < 3; result++) {
            if (narrow.result(result) == wide.result(result)) continue;
            printf("trial %d, result %d, layout %d\n", trial, result, layer.layout), wrong++;
            for (auto &sizes : {layer.x, layer.w, layer.padding, layer.strides, layer.dilations}) print_values(" ", sizes);
        }
    }
    printf("%d wrong\n", wrong);
}

int count_threads() {
    int count = -2;
    for (DIR *tasks = opendir("/proc/self/task"); readdir(tasks);) count++;
    return count;
}

// Prints the bits of inexact results, and then how many threads the library has added.
void threads() {
    Tensor large({1, 1, 1024, 1024}, 0);
    CHECK(cudnnSetTensor(handle, T(large), &one)); // starts the workers
    CHECK(cudaDeviceSynchronize());
    int before = count_threads();
    Convolution convolution(usual, FLOAT, 0.1), single({{1, 16, 200, 200}, {16, 16, 3, 3}, {1, 1}, {1, 1}, {1, 1}}, FLOAT, 0.1);
    for (int result = 0; result < 3; result++) report_rounded("bits", convolution.result(result), 1e-9);
    report_rounded("bits", single.result(2), 1e-9);
    printf("%d more threads\n", count_threads() - before);
}

// Several threads queue work, and the process forks and exits while it runs.
void leaving() {
    auto *convolution = new Convolution(usual);
    convolution->result(2);
    std::vector<std::thread> callers;
    for (int i = 0; i < 3; i++)
        callers.emplace_back([=] {
            cudaStream_t stream;
            cudnnHandle_t own = make_handle();
            Tensor out(convolution->of[i].sizes, 0);
            CHECK(cudaStreamCreateWithFlags(&stream, cudaStreamNonBlocking));
            CHECK(cudnnSetStream(own, stream));
            for (int round = 0; round < 40; round++) convolution->run(i, out, own);
        });
    for (auto &caller : callers) caller.join();
    int status = -1;
    if (!fork()) exit(7);
    wait(&status);
    printf("the child ended with %d\n", WEXITSTATUS(status));
}

// Causal attention, composed as cudnn-frontend does it. Its first row is masked altogether.
void compose(Graph &g, const Tensor &q, const Tensor &k, const Tensor &v, const Tensor &o) {
    auto scores = [&](int columns, cudnnDataType_t type = FLOAT) {
        int heads = q.sizes[1], rows = q.sizes[2];
        return g.tensor({q.sizes[0], heads, rows, columns}, {heads * rows * columns, rows * columns, columns, 1}, type, nullptr);
    };
    int n = k.sizes[2];
    Descriptor keys = g.tensor({k.sizes[0], k.sizes[1], k.sizes[3], n}, {k.strides[0], k.strides[1], 1, k.strides[2]}, k.type, k.data);
    Descriptor s = g.pointwise(CUDNN_POINTWISE_MUL, scores(n), g.matmul(scores(n), g(q), keys), g.scalar(0.25));
    auto index = [&](int64_t axis) { return g.pointwise(g.function(CUDNN_POINTWISE_GEN_INDEX, {{AT(POINTWISE_AXIS), axis}}), scores(n, CUDNN_DATA_INT32), s); };
    Descriptor keeps = g.pointwise(CUDNN_POINTWISE_CMP_GT, scores(n, CUDNN_DATA_BOOLEAN), index(2), index(3));
    s = g.pointwise(g.function(CUDNN_POINTWISE_BINARY_SELECT), scores(n), s, g.scalar(-INFINITY), {{OP(POINTWISE_TDESC), keeps}});
    s = g.pointwise(CUDNN_POINTWISE_SUB, scores(n), s, g.reduce(CUDNN_REDUCE_TENSOR_MAX, scores(1), s));
    s = g.pointwise(CUDNN_POINTWISE_EXP, scores(n), s);
    g.matmul(g(o), g.pointwise(CUDNN_POINTWISE_DIV, scores(n), s, g.reduce(CUDNN_REDUCE_TENSOR_ADD, scores(1), s)), g(v));
}

void attention() {
    Tensor q({2, 4, 20, 8}, 1, 0.5), k({2, 2, 24, 8}, 2, 0.5), v(k.sizes, 3), o(q.sizes, 0), d_o(q.sizes, 4), stats({2, 4, 20, 1}, 0);
    Tensor dq(q.sizes, 0), dk(k.sizes, 0), dv(k.sizes, 0), keys({2, 1, 1, 1}, 0, 0, CUDNN_DATA_INT32);
    Graph composed, g;
    compose(composed, q, k, v, o);
    CHECK(composed.run());
    judge("composed o", o.get(), Attention(q, k, v, d_o, 0.25, [](int, int row, int column) { return row > column; }).o, 1e-5);

    Attention expected(q, k, v, d_o, 0.25, [](int entry, int, int column) { return column < (entry ? 24 : 9); });
    o.set(expected.o), stats.set(expected.stats), keys.set({9, 24});
    g.add(KIND(OPERATION_SDPA_BWD), {{OP(SDPA_BWD_QDESC), g(q)}, {OP(SDPA_BWD_KDESC), g(k)}, {OP(SDPA_BWD_VDESC), g(v)}, {OP(SDPA_BWD_ODESC), g(o)},
          {OP(SDPA_BWD_STATSDESC), g(stats)}, {OP(SDPA_BWD_SCALEDESC), g.scalar(0.25)}, {OP(SDPA_BWD_SEQ_LEN_KVDESC), g(keys)}, {OP(SDPA_BWD_DODDESC), g(d_o)},
          {OP(SDPA_BWD_DQDESC), g(dq)}, {OP(SDPA_BWD_DKDESC), g(dk)}, {OP(SDPA_BWD_DVDESC), g(dv)}});
    CHECK(g.run());
    judge("fused dq", dq.get(), expected.dq, 1e-5), judge("fused dk", dk.get(), expected.dk, 1e-5), judge("fused dv", dv.get(), expected.dv, 1e-5);
}

long peak_megabytes() {
    rusage usage;
    getrusage(RUSAGE_SELF, &usage);
    return usage.ru_maxrss >> 10;
}

// The scores of all heads together would take 128 MiB.
void attention_memory() {
    attention();
    Tensor q({16, 8, 512, 2}, 1), o(q.sizes, 0);
    Graph g;
    compose(g, q, q, q, o);
    long before = peak_megabytes();
    CHECK(g.run());
    CHECK(cudaDeviceSynchronize());
    printf("%ld MiB more\n", peak_megabytes() - before);
}

// A plan in a CUDA graph, and saved plans in which one number is changed.
void plans() {
    Tensor x({1, 1, 1, 2}, 0), y(x.sizes, 0), other(x.sizes, 0);
    x.set({1, 2}), other.set({3, 4});
    Graph g;
    g.pointwise(CUDNN_POINTWISE_MUL, g(y), g(x), g.scalar(2));
    Descriptor plan = g.plan();
    cudaGraph_t graph;
    cudaGraphExec_t executable;
    CHECK(cudaGraphCreate(&graph, 0));
    for (auto call : {cudnnBackendPopulateCudaGraph, cudnnBackendUpdateCudaGraph}) {
        CHECK(call(handle, plan, g.pack(), graph));
        CHECK(cudaGraphInstantiate(&executable, graph));
        CHECK(cudaGraphLaunch(executable, 0));
        print_values("from a graph", y.get());
        for (auto &[uid, pointer] : g.pointers) pointer = pointer == x.data ? other.data : pointer;
    }
    printf("filled again: %d\n", cudnnBackendPopulateCudaGraph(handle, plan, g.pack(), graph));

    std::vector<char> json(4096);
    int64_t size;
    CHECK(cudnnBackendGetAttribute(plan, AT(EXECUTION_PLAN_JSON_REPRESENTATION), CUDNN_TYPE_CHAR, json.size(), &size, json.data()));
    auto restore = [](std::vector<char> text) {
        Setting setting(AT(EXECUTION_PLAN_JSON_REPRESENTATION), CUDNN_TYPE_CHAR, text);
        return fill(create(KIND(EXECUTION_PLAN)), {setting});
    };
    int refused = 0, cut = 0;
    for (int at = 1; at < size - 4; at++) {
        cut += !restore({json.begin(), json.begin() + at});
        for (char digit : {'0', '5', '-'}) {
            std::vector<char> damaged = json;
            damaged[at] = digit;
            refused += restore(damaged) != 0;
        }
    }
    printf("whole %d, cut and accepted %d, most refused %d\n", restore(json), cut, refused > size);
}

// Operations that a card has only inside its fusion patterns, or in releases later than the header.
void small_operations() {
    Tensor x({1, 2, 1, 3}, 0), y({1, 3, 1, 2}, 0), pair({1, 2, 1, 1}, 0), squares(pair.sizes, 0), joined({1, 2, 1, 4}, 0), same(x.sizes, 0);
    x.set({1, 2, 3, 4, 5, 6}), pair.set({8, 9});
    auto apply = [](const char *label, const Tensor &out, int kind, auto settings) {
        Graph g;
        g.add(cudnnBackendDescriptorType_t(kind), settings(g));
        CHECK(g.run());
        print_values(label, out.get());
    };
    apply("concat", joined, KIND(OPERATION_CONCAT), [&](Graph &g) -> Settings {
        return {{OP(CONCAT_AXIS), 3L}, {OP(CONCAT_INPUT_DESCS), std::vector<Descriptor>{g(pair), g(x)}}, {OP(CONCAT_OUTPUT_DESC), g(joined)}};
    });
    apply("transpose", y, 46, [&](Graph &g) -> Settings { return {{3200, g(x)}, {3201, g(y)}, {3202, Longs{0, 3, 2, 1}}}; });
    apply("slice", pair, 47, [&](Graph &g) -> Settings {
        return {{3300, g(x)}, {3301, g(pair)}, {3302, Longs{0, 0, 0, 1}}, {3303, Longs{1, 2, 1, 3}}, {3304, Longs{1, 1, 1, 2}}};
    });
    apply("reshape", y, KIND(OPERATION_RESHAPE), [&](Graph &g) -> Settings { return {{OP(RESHAPE_XDESC), g(x)}, {OP(RESHAPE_YDESC), g(y)}}; });
    apply("squares", squares, KIND(OPERATION_GEN_STATS), [&](Graph &g) -> Settings {
        return {{OP(GENSTATS_XDESC), g(x)}, {OP(GENSTATS_SUMDESC), g(pair)}, {OP(GENSTATS_SQSUMDESC), g(squares)}};
    });
    print_values("sums", pair.get());
    apply("inference", same, KIND(OPERATION_NORM_FORWARD), [&](Graph &g) -> Settings {
        return {{OP(NORM_FWD_MODE), CUDNN_TYPE_NORM_MODE, CUDNN_BATCH_NORM}, {OP(NORM_FWD_PHASE), CUDNN_TYPE_NORM_FWD_PHASE, CUDNN_NORM_FWD_INFERENCE},
                {OP(NORM_FWD_XDESC), g(x)}, {OP(NORM_FWD_YDESC), g(same)}, {OP(NORM_FWD_MEAN_DESC), g(pair)}, {OP(NORM_FWD_INV_VARIANCE_DESC), g(squares.set({2, 3}))}};
    });
    Graph g;
    g.pointwise(CUDNN_POINTWISE_IDENTITY, g(same), g.pointwise(CUDNN_POINTWISE_MUL, g.like(x, CUDNN_DATA_FP8_E4M3), g(x), g.scalar(90)));
    CHECK(g.run());
    print_values("times 90 in FP8", same.get());

    cudnnActivationDescriptor_t relu;
    Tensor z(x.sizes, 0), dz(x.sizes, 0), bias(pair.sizes, 0, 0);
    const auto mode = CUDNN_BATCHNORM_SPATIAL_PERSISTENT;
    const auto extras = CUDNN_BATCHNORM_OPS_BN_ADD_ACTIVATION;
    CHECK(cudnnCreateActivationDescriptor(&relu));
    CHECK(cudnnSetActivationDescriptor(relu, CUDNN_ACTIVATION_RELU, CUDNN_PROPAGATE_NAN, 0));
    z.set({0.5}), pair.set({1, 2});
    CHECK(cudnnBatchNormalizationForwardTrainingEx(handle, mode, extras, &one, &zero, T(x), T(z), T(same), T(pair), bias.data, 1, nullptr, nullptr, 1. / 3,
                                                   nullptr, nullptr, relu, nullptr, 0, nullptr, 0));
    print_values("norm, sum and ReLU", same.get());
    CHECK(cudnnBatchNormalizationBackwardEx(handle, mode, extras, &one, &zero, &one, &zero, T(x), T(same), T(x), T(dz), T(z), T(pair), bias.data, squares.data,
                                            bias.data, 1. / 3, nullptr, nullptr, relu, nullptr, 0, nullptr, 0));
    print_values("its dz", dz.get()), print_values("its dscale", squares.get());
    CHECK(cudnnSetTensor4dDescriptorEx(z.descriptor, FLOAT, 1, 2, 1, 3, 6, 3, 3, -1));
    CHECK(cudnnTransformTensor(handle, &one, z.descriptor, (float *)x.data + 2, &zero, T(same)));
    print_values("a negative stride", same.get());
}

void lacks() {
    Tensor x({1, 4, 2, 2}, 0);
    char message[200];
    for (int i = 0; i < 2; i++) {
        Graph g;
        g.pointwise(CUDNN_POINTWISE_ABS, g(x), g.like(x));
        printf("%d %d ", g.run(), cudnnSetTensor4dDescriptor(x.descriptor, CUDNN_TENSOR_NCHW_VECT_C, CUDNN_DATA_INT8x4, 1, 4, 2, 2));
    }
    cudnnGetLastErrorString(message, sizeof message);
    printf("%.10s\n", message);
}

void bugs(const string &way) {
    Tensor x({1, 2, 3, 4}, 1), y(x.sizes, 0), gaps(x.sizes, 0, 1, FLOAT, GAPS), larger({1, 2, 300, 400}, 0);
    CHECK(cudaMalloc(&gaps.data, gaps.span * sizeof(float)));
    CHECK(cudnnTransformTensor(handle, &one, T(x), &zero, T(gaps)));
    if (way == "gaps") CHECK(cudnnTransformTensor(handle, &one, T(gaps), &zero, T(y)));
    if (way == "unset") CHECK(cudnnAddTensor(handle, &one, x.descriptor, gaps.data, &one, T(y))); // unset
    if (way == "overrun") CHECK(cudnnScaleTensor(handle, larger.descriptor, x.data, &two)); // overrun
    if (way == "label") {
        cudnnCTCLossDescriptor_t how;
        Tensor probabilities({2, 1, 3}, 0);
        int *ones = to_device(Sizes{1});
        CHECK(cudnnCreateCTCLossDescriptor(&how));
        CHECK(cudnnCTCLoss_v8(handle, {}, how, T(probabilities), to_device(Sizes{1 << 30}), ones, ones, y.data, nullptr, nullptr, 0, nullptr)); // label
    }
    printf("error %d\n", cudaDeviceSynchronize());
}

int main(int count, char **words) {
    handle = make_handle();
    string way = words[1];
    std::map<string, void (*)()> ways = {{"threads", threads}, {"leaving", leaving}, {"attention", attention_memory}, {"plans", plans}, {"lacks", lacks},
                                         {"small", small_operations}};
    if (way == "shapes") shapes(atoi(words[count - 1]));
    else if (ways.count(way)) ways[way]();
    else bugs(way);
}
