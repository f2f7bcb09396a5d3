// Builds and runs operation graphs through cuDNN's backend interface.
#pragma once
#include "cudnn.cuh"
#include <map>

using Longs = std::vector<int64_t>;
using Descriptor = cudnnBackendDescriptor_t;

// A setting of one attribute, whose type follows from that of the value.
struct Setting {
    int name, type;
    int64_t count;
    string bytes;
    template <class V> Setting(int name, int type, std::vector<V> values) : name(name), type(type), count(values.size()), bytes((char *)values.data(), count * sizeof(V)) {}
    Setting(int name, int type, int value) : Setting(name, type, Sizes{value}) {}
    Setting(int name, Longs values) : Setting(name, CUDNN_TYPE_INT64, values) {}
    Setting(int name, std::vector<Descriptor> values) : Setting(name, CUDNN_TYPE_BACKEND_DESCRIPTOR, values) {}
    Setting(int name, Descriptor value) : Setting(name, std::vector<Descriptor>{value}) {}
    Setting(int name, int64_t value) : Setting(name, Longs{value}) {}
    Setting(int name, float value) : Setting(name, CUDNN_TYPE_FLOAT, Floats{value}) {}
    Setting(int name, double value) : Setting(name, CUDNN_TYPE_DOUBLE, Doubles{value}) {}
    Setting(int name, bool value) : Setting(name, CUDNN_TYPE_BOOLEAN, std::vector<char>{value}) {}
    Setting(int name, cudnnDataType_t value) : Setting(name, CUDNN_TYPE_DATA_TYPE, value) {}
    Setting(int name, cudnnHandle_t value) : Setting(name, CUDNN_TYPE_HANDLE, std::vector<void *>{value}) {}
    int apply(Descriptor to) const { return cudnnBackendSetAttribute(to, cudnnBackendAttributeName_t(name), cudnnBackendAttributeType_t(type), count, bytes.data()); }
};
using Settings = std::vector<Setting>;
#define KIND(name) CUDNN_BACKEND_##name##_DESCRIPTOR
#define AT(name) CUDNN_ATTR_##name
#define OP(name) CUDNN_ATTR_OPERATION_##name

inline Descriptor create(cudnnBackendDescriptorType_t kind) {
    Descriptor made;
    CHECK(cudnnBackendCreateDescriptor(kind, &made));
    return made;
}

inline int fill(Descriptor descriptor, const Settings &settings) {
    for (const Setting &setting : settings)
        if (int status = setting.apply(descriptor)) return status;
    return cudnnBackendFinalize(descriptor);
}

struct Graph {
    static inline cudnnHandle_t handle;
    std::vector<Descriptor> operations;
    std::map<int64_t, void *> pointers;
    std::map<const void *, Descriptor> known;
    int64_t uids = 0;
    int status = 0; // the first failure

    Descriptor make(cudnnBackendDescriptorType_t kind, const Settings &settings) {
        Descriptor made = create(kind);
        status = status ? status : fill(made, settings);
        return made;
    }
    void add(cudnnBackendDescriptorType_t kind, const Settings &settings) { operations.push_back(make(kind, settings)); }
    Descriptor tensor(Sizes sizes, Sizes strides, cudnnDataType_t type, void *data, Settings more = {}) {
        if (data) pointers[uids + 1] = data;
        more.insert(more.end(), {{AT(TENSOR_UNIQUE_ID), ++uids}, {AT(TENSOR_DATA_TYPE), type}, {AT(TENSOR_BYTE_ALIGNMENT), 16L}, {AT(TENSOR_IS_VIRTUAL), !data},
                                 {AT(TENSOR_DIMENSIONS), Longs(sizes.begin(), sizes.end())}, {AT(TENSOR_STRIDES), Longs(strides.begin(), strides.end())}});
        return make(KIND(TENSOR), more);
    }
    Descriptor operator()(const Tensor &t) { return known[&t] = known[&t] ? known[&t] : tensor(t.sizes, t.strides, t.type, t.data); }
    Descriptor like(const Tensor &t, cudnnDataType_t type = FLOAT) { return tensor(t.sizes, t.strides, type, nullptr); }
    Descriptor scalar(float value) { return tensor({1, 1, 1, 1}, {1, 1, 1, 1}, FLOAT, new float(value), {{AT(TENSOR_IS_BY_VALUE), true}}); }

    Descriptor function(int mode, Settings more = {}) {
        more.insert(more.end(), {{AT(POINTWISE_MODE), CUDNN_TYPE_POINTWISE_MODE, mode}, {AT(POINTWISE_MATH_PREC), FLOAT}});
        return make(KIND(POINTWISE), more);
    }
    Descriptor pointwise(Descriptor function, Descriptor y, Descriptor x, Descriptor b = nullptr, Settings more = {}) {
        more.insert(more.end(), {{OP(POINTWISE_PW_DESCRIPTOR), function}, {OP(POINTWISE_XDESC), x}, {OP(POINTWISE_YDESC), y}});
        if (b) more.push_back({OP(POINTWISE_BDESC), b});
        return add(KIND(OPERATION_POINTWISE), more), y;
    }
    Descriptor pointwise(int mode, Descriptor y, Descriptor x, Descriptor b = nullptr) { return pointwise(function(mode), y, x, b); }
    Descriptor matmul(Descriptor c, Descriptor a, Descriptor b, Settings more = {}) {
        more.insert(more.end(), {{OP(MATMUL_ADESC), a}, {OP(MATMUL_BDESC), b}, {OP(MATMUL_CDESC), c}, {OP(MATMUL_DESC), make(KIND(MATMUL), {{AT(MATMUL_COMP_TYPE), FLOAT}})}});
        return add(KIND(OPERATION_MATMUL), more), c;
    }
    Descriptor reduce(int mode, Descriptor y, Descriptor x) {
        Descriptor how = make(KIND(REDUCTION), {{AT(REDUCTION_OPERATOR), CUDNN_TYPE_REDUCTION_OPERATOR_TYPE, mode}, {AT(REDUCTION_COMP_TYPE), FLOAT}});
        return add(KIND(OPERATION_REDUCTION), {{OP(REDUCTION_XDESC), x}, {OP(REDUCTION_YDESC), y}, {OP(REDUCTION_DESC), how}}), y;
    }

    Descriptor whole() { return make(KIND(OPERATIONGRAPH), {{AT(OPERATIONGRAPH_HANDLE), handle}, {AT(OPERATIONGRAPH_OPS), operations}}); }
    // The first plan that can be made from what the heuristics offer.
    Descriptor plan() {
        Descriptor graph = whole();
        for (int mode : {CUDNN_HEUR_MODE_A, CUDNN_HEUR_MODE_FALLBACK}) {
            Descriptor heuristics = make(KIND(ENGINEHEUR), {{AT(ENGINEHEUR_OPERATION_GRAPH), graph}, {AT(ENGINEHEUR_MODE), CUDNN_TYPE_HEUR_MODE, mode}}), offers[16];
            for (Descriptor &offer : offers) offer = create(KIND(ENGINECFG));
            int64_t count = 0;
            if (!status) cudnnBackendGetAttribute(heuristics, AT(ENGINEHEUR_RESULTS), CUDNN_TYPE_BACKEND_DESCRIPTOR, 16, &count, offers);
            for (int i = 0; i < count && i < 16; i++) {
                Descriptor plan = create(KIND(EXECUTION_PLAN));
                if (!fill(plan, {{AT(EXECUTION_PLAN_HANDLE), handle}, {AT(EXECUTION_PLAN_ENGINE_CONFIG), offers[i]}})) return plan;
            }
        }
        status = status ? status : CUDNN_STATUS_NOT_SUPPORTED;
        return nullptr;
    }
    Descriptor pack() {
        Longs ids;
        std::vector<void *> data;
        for (auto [uid, pointer] : pointers) ids.push_back(uid), data.push_back(pointer);
        return make(KIND(VARIANT_PACK), {{AT(VARIANT_PACK_UNIQUE_IDS), ids}, {AT(VARIANT_PACK_DATA_POINTERS), CUDNN_TYPE_VOID_PTR, data},
                                         {AT(VARIANT_PACK_WORKSPACE), CUDNN_TYPE_VOID_PTR, std::vector<void *>{workspace()}}});
    }
    int run() {
        Descriptor chosen = plan(), data = pack();
        return status ? status : cudnnBackendExecute(handle, chosen, data);
    }
};

// Attention and its gradients on the host, for tensors of batch × heads × length × width.
struct Attention {
    Doubles o, stats, dq, dk, dv;
    template <class Keeps> Attention(const Tensor &Q, const Tensor &K, const Tensor &V, const Tensor &dO, double scale, Keeps keeps) {
        Doubles q = Q.get(), k = K.get(), v = V.get(), d = dO.get();
        int heads = Q.sizes[1], rows = Q.sizes[2], columns = K.sizes[2], width = Q.sizes[3];
        o = dq = Doubles(q.size()), dk = dv = Doubles(k.size());
        for (size_t row = 0; row < q.size() / width; row++) {
            size_t head = row / rows, first = head / (heads / K.sizes[1]) * columns;
            Doubles p(columns), dp(columns);
            double sum = 0, mean = 0;
            for (int j = 0; j < columns; j++) {
                for (int i = 0; i < width; i++) p[j] += q[row * width + i] * k[(first + j) * width + i], dp[j] += d[row * width + i] * v[(first + j) * width + i];
                sum += p[j] = keeps(head / heads, row % rows, j) ? exp(p[j] * scale) : 0;
            }
            stats.push_back(log(sum));
            for (int j = 0; sum && j < columns; j++) mean += (p[j] /= sum) * dp[j];
            for (int j = 0; j < columns; j++)
                for (int i = 0; i < width; i++) {
                    size_t mine = row * width + i, its = (first + j) * width + i;
                    double ds = p[j] * (dp[j] - mean) * scale;
                    o[mine] += p[j] * v[its], dv[its] += p[j] * d[mine], dq[mine] += ds * k[its], dk[its] += ds * q[mine];
                }
        }
    }
};
