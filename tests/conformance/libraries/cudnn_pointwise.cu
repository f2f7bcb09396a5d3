// The pointwise operations and reductions of cuDNN's backend interface.
// nvcc: -lcudnn
#include "cudnn_graph.cuh"

int main() {
    Graph::handle = make_handle();
    Tensor x({1, 8, 1, 1}, 0, 1, FLOAT, NHWC), b(x.sizes, 0, 1, FLOAT, NHWC), y(x.sizes, 0, 1, FLOAT, NHWC);
    x.set({-2.5, -1, 0, 0.25, 0.5, 1.5, 2, 3.5}), b.set({2, -3, 1, 0.25, -2, 4, 1, -1.5});
    auto show = [&](const string &label, Graph &g) {
        int status = g.run();
        if (status) printf("%s -> %d\n", label.c_str(), status);
        else y.show(label, 1.0 / 16);
    };
    for (int mode : {2, 5, 6, 7, 9, 11, 13, 17, 20, 22, 23, 302}) {
        Graph g;
        g.pointwise(mode, g(y), g(x), mode < 10 || mode > 22 ? g(b) : nullptr);
        show("mode " + to_string(mode), g);
    }
    auto constants = [](int mode) -> Settings {
        if (mode == 0) return {{AT(POINTWISE_RELU_LOWER_CLIP), 0.25}, {AT(POINTWISE_RELU_UPPER_CLIP), 2.0}, {AT(POINTWISE_RELU_LOWER_CLIP_SLOPE), 0.5}};
        if (mode == 3 || mode == 5 || mode == 6) return {{mode == 3 ? AT(POINTWISE_ELU_ALPHA) : mode == 5 ? AT(POINTWISE_SOFTPLUS_BETA) : AT(POINTWISE_SWISH_BETA), 1.5}};
        return {};
    };
    for (int mode = 0; mode < 8; mode++) {
        Graph f, g;
        f.pointwise(f.function(100 + mode, constants(mode)), f(y), f(x));
        show("activation " + to_string(mode), f);
        g.add(KIND(OPERATION_POINTWISE), {{OP(POINTWISE_PW_DESCRIPTOR), g.function(200 + mode, constants(mode))}, {OP(POINTWISE_XDESC), g(x)},
                                          {OP(POINTWISE_DYDESC), g(b)}, {OP(POINTWISE_DXDESC), g(y)}});
        show("gradient " + to_string(mode), g);
    }
    Graph g;
    Descriptor index = g.pointwise(g.function(CUDNN_POINTWISE_GEN_INDEX, {{AT(POINTWISE_AXIS), 1L}}), g.like(x), g(x));
    Descriptor is_early = g.pointwise(CUDNN_POINTWISE_CMP_LT, g.like(x, CUDNN_DATA_BOOLEAN), index, g.scalar(3));
    g.pointwise(g.function(CUDNN_POINTWISE_BINARY_SELECT), g(y), g(x), g(b), {{OP(POINTWISE_TDESC), is_early}});
    show("chosen by index", g);
    for (int mode : {CUDNN_REDUCE_TENSOR_ADD, CUDNN_REDUCE_TENSOR_AMAX}) {
        Tensor image({2, 8, 3, 4}, 1, 1, FLOAT, NHWC), totals({1, 8, 1, 1}, 0, 0, FLOAT, NHWC);
        Graph r;
        r.reduce(mode, r(totals), r.pointwise(CUDNN_POINTWISE_NEG, r.like(image), r(image)));
        RUN("reduction " + to_string(mode), totals, r.run());
    }
}
