// cuDNN's backend interface: convolutions, products, normalization, pooling, plans and refusals.
// nvcc: -lcudnn
#include "cudnn_graph.cuh"

Settings sliding(Longs before, Longs after, Longs strides, cudnnDataType_t type = FLOAT) {
    return {{AT(CONVOLUTION_COMP_TYPE), type}, {AT(CONVOLUTION_CONV_MODE), CUDNN_TYPE_CONVOLUTION_MODE, CUDNN_CROSS_CORRELATION},
            {AT(CONVOLUTION_SPATIAL_DIMS), int64_t(before.size())}, {AT(CONVOLUTION_PRE_PADDINGS), before}, {AT(CONVOLUTION_POST_PADDINGS), after},
            {AT(CONVOLUTION_FILTER_STRIDES), strides}, {AT(CONVOLUTION_DILATIONS), Longs(before.size(), 1)}};
}

void convolve(Graph &g, Descriptor y, Descriptor x, Descriptor w, const Settings &how, float alpha = 1, float beta = 0) {
    g.add(KIND(OPERATION_CONVOLUTION_FORWARD), {{OP(CONVOLUTION_FORWARD_X), x}, {OP(CONVOLUTION_FORWARD_W), w}, {OP(CONVOLUTION_FORWARD_Y), y},
          {OP(CONVOLUTION_FORWARD_CONV_DESC), g.make(KIND(CONVOLUTION), how)}, {OP(CONVOLUTION_FORWARD_ALPHA), alpha}, {OP(CONVOLUTION_FORWARD_BETA), beta}});
}

void convolutions(cudnnDataType_t type, Layout layout) {
    Tensor x({2, 16, 7, 6}, 1, 1, type, layout), w({16, 8, 3, 2}, 2, 1, type, layout), y({2, 16, 4, 5}, 3, 1, type, layout), dy(y.sizes, 4, 1, type, layout);
    Tensor dx(x.sizes, 0, 1, type, layout);
    Settings how = sliding({1, 0}, {1, 0}, {2, 1});
    Graph f, d, e;
    convolve(f, f(y), f(x), f(w), how, 2, -1);
    RUN("convolution of type " + to_string(type), y, f.run());
    d.add(KIND(OPERATION_CONVOLUTION_BACKWARD_DATA), {{OP(CONVOLUTION_BWD_DATA_DX), d(dx)}, {OP(CONVOLUTION_BWD_DATA_W), d(w)}, {OP(CONVOLUTION_BWD_DATA_DY), d(dy)},
          {OP(CONVOLUTION_BWD_DATA_CONV_DESC), d.make(KIND(CONVOLUTION), how)}, {OP(CONVOLUTION_BWD_DATA_ALPHA), one}, {OP(CONVOLUTION_BWD_DATA_BETA), zero}});
    RUN("  dx", dx, d.run());
    e.add(KIND(OPERATION_CONVOLUTION_BACKWARD_FILTER), {{OP(CONVOLUTION_BWD_FILTER_X), e(x)}, {OP(CONVOLUTION_BWD_FILTER_DW), e(w)}, {OP(CONVOLUTION_BWD_FILTER_DY), e(dy)},
          {OP(CONVOLUTION_BWD_FILTER_CONV_DESC), e.make(KIND(CONVOLUTION), how)}, {OP(CONVOLUTION_BWD_FILTER_ALPHA), one}, {OP(CONVOLUTION_BWD_FILTER_BETA), zero}});
    RUN("  dw", w, e.run());
}

// Its operations are listed backwards, and its plan is saved and restored.
void fusion() {
    Tensor x({2, 8, 6, 6}, 1, 1, HALF, NHWC), w({8, 8, 2, 2}, 2, 1, HALF, NHWC), y(x.sizes, 0, 1, HALF, NHWC), bias({1, 8, 1, 1}, 3, 1, HALF, NHWC);
    Graph g;
    Descriptor sum = g.like(y), biased = g.like(y);
    g.pointwise(CUDNN_POINTWISE_RELU_FWD, g(y), biased);
    g.pointwise(CUDNN_POINTWISE_ADD, biased, sum, g(bias));
    convolve(g, sum, g(x), g(w), sliding({0, 1}, {1, 0}, {1, 1}));
    Descriptor plan = g.plan(), pack = g.pack(), restored = create(KIND(EXECUTION_PLAN));
    CHECK(g.status);
    RUN("uneven padding, bias and ReLU", y, cudnnBackendExecute(Graph::handle, plan, pack));
    int64_t size = 0;
    CHECK(cudnnBackendGetAttribute(plan, AT(EXECUTION_PLAN_JSON_REPRESENTATION), CUDNN_TYPE_CHAR, 0, &size, nullptr));
    std::vector<char> json(size);
    CHECK(cudnnBackendGetAttribute(plan, AT(EXECUTION_PLAN_JSON_REPRESENTATION), CUDNN_TYPE_CHAR, size, &size, json.data()));
    CHECK(cudnnBackendDestroyDescriptor(plan));
    Setting saved(AT(EXECUTION_PLAN_JSON_REPRESENTATION), CUDNN_TYPE_CHAR, json);
    CHECK(fill(restored, {saved, {AT(EXECUTION_PLAN_HANDLE), Graph::handle}}));
    y.set({0});
    RUN("restored", y, cudnnBackendExecute(Graph::handle, restored, pack));
    REFUSAL(cudnnBackendExecute(Graph::handle, restored, create(KIND(VARIANT_PACK))));
    REFUSAL(cudnnBackendExecute(Graph::handle, create(KIND(EXECUTION_PLAN)), pack));
    g.pointers.erase(g.pointers.begin());
    REFUSAL(cudnnBackendExecute(Graph::handle, restored, g.pack()));
}

void products() {
    Tensor a({3, 16, 24}, 1, 1, HALF), b({1, 24, 8}, 2, 1, HALF), c({3, 16, 8}, 0), sums({3, 16, 1}, 0, 0);
    Graph g, h;
    g.pointwise(CUDNN_POINTWISE_ABS, g(c), g.matmul(g.like(c), g(a), g(b)));
    RUN("matmul", c, g.run());
    h.reduce(CUDNN_REDUCE_TENSOR_ADD, h(sums), h.matmul(h.like(c), h(a), h(b)));
    RUN("its sums", sums, h.run());
}

void norm(cudnnBackendNormMode_t mode, Sizes sizes, Sizes each, Sizes kept, Layout layout) {
    Tensor x(sizes, 1, 1, FLOAT, layout), y(sizes, 0, 1, FLOAT, layout), dy(sizes, 2, 1, FLOAT, layout), scale(each, 3, 1, FLOAT, layout), bias(each, 4, 1, FLOAT, layout);
    Tensor mean(kept, 0, 0, FLOAT, layout), inverse(kept, 0, 0, FLOAT, layout), dscale(each, 0, 0, FLOAT, layout), dbias(each, 0, 0, FLOAT, layout);
    Graph f, b;
    Settings forward = {{OP(NORM_FWD_MODE), CUDNN_TYPE_NORM_MODE, mode}, {OP(NORM_FWD_PHASE), CUDNN_TYPE_NORM_FWD_PHASE, CUDNN_NORM_FWD_TRAINING},
        {OP(NORM_FWD_XDESC), f(x)}, {OP(NORM_FWD_YDESC), f(y)}, {OP(NORM_FWD_SCALE_DESC), f(scale)}, {OP(NORM_FWD_BIAS_DESC), f(bias)},
        {OP(NORM_FWD_INV_VARIANCE_DESC), f(inverse)}, {OP(NORM_FWD_EPSILON_DESC), f.scalar(0.01)}};
    Settings backward = {{OP(NORM_BWD_MODE), CUDNN_TYPE_NORM_MODE, mode}, {OP(NORM_BWD_XDESC), b(x)}, {OP(NORM_BWD_DYDESC), b(dy)}, {OP(NORM_BWD_DXDESC), b(y)},
        {OP(NORM_BWD_SCALE_DESC), b(scale)}, {OP(NORM_BWD_DSCALE_DESC), b(dscale)}, {OP(NORM_BWD_DBIAS_DESC), b(dbias)}, {OP(NORM_BWD_INV_VARIANCE_DESC), b(inverse)}};
    if (mode != CUDNN_RMS_NORM) forward.push_back({OP(NORM_FWD_MEAN_DESC), f(mean)}), backward.push_back({OP(NORM_BWD_MEAN_DESC), b(mean)});
    f.add(KIND(OPERATION_NORM_FORWARD), forward), b.add(KIND(OPERATION_NORM_BACKWARD), backward);
    RUN("norm " + to_string(mode), y, f.run());
    mean.show("  mean"), inverse.show("  inverse");
    RUN("  dx", y, b.run());
    dscale.show("  dscale"), dbias.show("  dbias");
}

void resample(cudnnResampleMode_t mode, cudnnPaddingMode_t padding) {
    Tensor x({2, 8, 5, 6}, 1, 1, FLOAT, NHWC), y({2, 8, 3, 3}, 0, 1, FLOAT, NHWC), dy(y.sizes, 2, 1, FLOAT, NHWC), choices(y.sizes, 0, 0, CUDNN_DATA_INT8, NHWC);
    Doubles distinct;
    for (int i = 0; i < 241; i++) distinct.push_back(i * 101 % 241 - 200);
    x.set(distinct);
    auto both = [](int name, int64_t size) { return Setting(name, CUDNN_TYPE_FRACTION, std::vector<cudnnFraction_t>(2, {size, 1})); };
    Graph f, b;
    Descriptor how = f.make(KIND(RESAMPLE), {{AT(RESAMPLE_MODE), CUDNN_TYPE_RESAMPLE_MODE, mode}, {AT(RESAMPLE_COMP_TYPE), FLOAT}, {AT(RESAMPLE_SPATIAL_DIMS), 2L},
        {AT(RESAMPLE_PADDING_MODE), CUDNN_TYPE_PADDING_MODE, padding}, {AT(RESAMPLE_NAN_PROPAGATION), CUDNN_TYPE_NAN_PROPOGATION, CUDNN_PROPAGATE_NAN},
        both(AT(RESAMPLE_WINDOW_DIMS), 3), both(AT(RESAMPLE_STRIDES), 2), both(AT(RESAMPLE_PRE_PADDINGS), 1), both(AT(RESAMPLE_POST_PADDINGS), 1)});
    Settings forward = {{OP(RESAMPLE_FWD_DESC), how}, {OP(RESAMPLE_FWD_XDESC), f(x)}, {OP(RESAMPLE_FWD_YDESC), f(y)}};
    Settings backward = {{OP(RESAMPLE_BWD_DESC), how}, {OP(RESAMPLE_BWD_DXDESC), b(x)}, {OP(RESAMPLE_BWD_DYDESC), b(dy)}};
    if (mode == CUDNN_RESAMPLE_MAXPOOL) forward.push_back({OP(RESAMPLE_FWD_IDXDESC), f(choices)}), backward.push_back({OP(RESAMPLE_BWD_IDXDESC), b(choices)});
    f.add(KIND(OPERATION_RESAMPLE_FWD), forward), b.add(KIND(OPERATION_RESAMPLE_BWD), backward);
    RUN("resample " + to_string(mode), y, f.run());
    choices.show("  choices");
    RUN("  dx", x, b.run());
}

void attention(bool is_padded) {
    Tensor q({2, 4, 40, 64}, 1, 0.25, HALF), k({2, 2, 72, 64}, 2, 0.25, HALF), v(k.sizes, 3, 1, HALF), o(q.sizes, 0, 1, HALF), stats({2, 4, 40, 1}, 0);
    Tensor queries({2, 1, 1, 1}, 0, 0, CUDNN_DATA_INT32), keys(queries.sizes, 0, 0, CUDNN_DATA_INT32);
    queries.set({40, 17}), keys.set({30, 72});
    Graph g;
    Settings settings = {{OP(SDPA_FWD_QDESC), g(q)}, {OP(SDPA_FWD_KDESC), g(k)}, {OP(SDPA_FWD_VDESC), g(v)}, {OP(SDPA_FWD_ODESC), g(o)},
                         {OP(SDPA_FWD_STATSDESC), g(stats)}, {OP(SDPA_FWD_SCALEDESC), g.scalar(0.3)}};
    if (is_padded) settings.insert(settings.end(), {{OP(SDPA_FWD_SEQ_LEN_QDESC), g(queries)}, {OP(SDPA_FWD_SEQ_LEN_KVDESC), g(keys)}});
    g.add(KIND(OPERATION_SDPA_FWD), settings);
    STATUS(g.run());
    Attention expected(q, k, v, q, 0.3, [&](int entry, int row, int column) { return !is_padded || (entry ? row < 17 : column < 30); });
    judge("attention", o.get(), expected.o, 3e-3);
    if (is_padded) printf("the statistic of a padded row: %g\n", stats.get().back());
    else judge("its statistics", stats.get(), expected.stats, 1e-5);
}

void refusals() {
    Tensor x({2, 4, 6, 6}, 0), w({4, 4, 3, 3}, 0), y({2, 4, 4, 4}, 0), a({1, 4, 8}, 0);
    Descriptor fresh = create(KIND(TENSOR)), done = Graph()(x), made;
    int64_t count = 0, values[8];
    auto after = [](auto build) { Graph g; build(g); return g.status; };
    REFUSAL(cudnnBackendCreateDescriptor(cudnnBackendDescriptorType_t(999), &made));
    REFUSAL(cudnnBackendFinalize(fresh));
    REFUSAL(cudnnBackendFinalize(done));
    REFUSAL(Setting(AT(TENSOR_UNIQUE_ID), 1L).apply(done));
    REFUSAL(Setting(AT(TENSOR_UNIQUE_ID), 1.0).apply(fresh));
    REFUSAL(Setting(AT(TENSOR_UNIQUE_ID), Longs{1, 2}).apply(fresh));
    REFUSAL(Setting(AT(CONVOLUTION_SPATIAL_DIMS), 2L).apply(fresh));
    REFUSAL(cudnnBackendGetAttribute(fresh, AT(TENSOR_DIMENSIONS), CUDNN_TYPE_INT64, 8, &count, values));
    REFUSAL(cudnnBackendGetAttribute(done, AT(TENSOR_DIMENSIONS), CUDNN_TYPE_DOUBLE, 8, &count, values));
    REFUSAL(cudnnBackendGetAttribute(done, AT(TENSOR_STRIDES), CUDNN_TYPE_INT64, 8, &count, values));
    print_values("strides", Longs(values, values + count));
    REFUSAL(after([&](Graph &g) { g.tensor({2, 2}, {-2, 1}, FLOAT, x.data); }));
    REFUSAL(after([&](Graph &g) { g.tensor({2, 2}, {1}, FLOAT, x.data); }));
    REFUSAL(after([&](Graph &g) { g.make(KIND(CONVOLUTION), sliding({0, 0}, {0, 0}, {0, 1})); }));
    REFUSAL(after([&](Graph &g) { convolve(g, g(y), g(x), g(w), sliding({1, 1}, {1, 1}, {1, 1})); }));
    REFUSAL(after([&](Graph &g) { g.pointwise(CUDNN_POINTWISE_ADD, g.like(y), g(y)); }));
    REFUSAL(after([&](Graph &g) { g.matmul(g.like(a), g(a), g(a)); }));
    REFUSAL(after([&](Graph &g) { g.reduce(CUDNN_REDUCE_TENSOR_ADD, g(y), g(x)); }));
    REFUSAL(after([&](Graph &g) { g.whole(); }));
}

int main() {
    Graph::handle = make_handle();
    convolutions(FLOAT, NCHW);
    convolutions(HALF, NHWC);
    convolutions(CUDNN_DATA_BFLOAT16, NHWC);
    products();
    norm(CUDNN_LAYER_NORM, {6, 32, 1, 1}, {1, 32, 1, 1}, {6, 1, 1, 1}, NHWC);
    norm(CUDNN_RMS_NORM, {6, 32, 1, 1}, {1, 32, 1, 1}, {6, 1, 1, 1}, NHWC);
    norm(CUDNN_INSTANCE_NORM, {2, 8, 3, 4}, {1, 8, 1, 1}, {2, 8, 1, 1}, NHWC);
    norm(CUDNN_BATCH_NORM, {2, 8, 3, 4}, {1, 8, 1, 1}, {1, 8, 1, 1}, NHWC);
    resample(CUDNN_RESAMPLE_MAXPOOL, CUDNN_NEG_INF_PAD);
    resample(CUDNN_RESAMPLE_AVGPOOL_INCLUDE_PADDING, CUDNN_ZERO_PAD);
    resample(CUDNN_RESAMPLE_AVGPOOL_EXCLUDE_PADDING, CUDNN_ZERO_PAD);
    attention(false);
    attention(true);
    fusion();
    refusals();
}
