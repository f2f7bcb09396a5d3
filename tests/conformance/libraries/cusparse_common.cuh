// Common code for the cases of cuSPARSE: matrices on the host, and their forms on the device.
#pragma once
#define DISABLE_CUSPARSE_DEPRECATED
#include "corners.cuh"
#include <algorithm>
#include <complex>
#include <cuda_bf16.h>
#include <cusparse.h>

using Number = std::complex<double>;
using Numbers = std::vector<Number>;
using Ints = std::vector<int>;
using Type = cudaDataType;

inline cusparseHandle_t h;
const auto N = CUSPARSE_OPERATION_NON_TRANSPOSE, T = CUSPARSE_OPERATION_TRANSPOSE, H = CUSPARSE_OPERATION_CONJUGATE_TRANSPOSE;
const auto I32 = CUSPARSE_INDEX_32I, I64 = CUSPARSE_INDEX_64I;
const auto BASE0 = CUSPARSE_INDEX_BASE_ZERO, BASE1 = CUSPARSE_INDEX_BASE_ONE;
const auto BY_ROW = CUSPARSE_ORDER_ROW, BY_COLUMN = CUSPARSE_ORDER_COL;
const auto ROWS = CUSPARSE_DIRECTION_ROW, COLUMNS = CUSPARSE_DIRECTION_COLUMN;
const auto COO = CUSPARSE_FORMAT_COO, CSR = CUSPARSE_FORMAT_CSR, CSC = CUSPARSE_FORMAT_CSC, BSR = CUSPARSE_FORMAT_BSR;
const auto SLICED = CUSPARSE_FORMAT_SLICED_ELLPACK, BLOCKED = CUSPARSE_FORMAT_BLOCKED_ELL;
const auto LEVELS = CUSPARSE_SOLVE_POLICY_USE_LEVEL;
const Type F32 = CUDA_R_32F, F64 = CUDA_R_64F, C32 = CUDA_C_32F, C64 = CUDA_C_64F, F16 = CUDA_R_16F;
const float zero = 0, one = 1, two = 2;
inline void *work; // more than any routine asks for here

inline void start() {
    CHECK(cusparseCreate(&h));
    work = device_zeros<char>(16 << 20);
}

inline Type real_type(Type t) {
    return t == C32 ? F32 : t == C64 ? F64 : t == CUDA_C_16F ? F16 : t == CUDA_C_16BF ? CUDA_R_16BF : t == CUDA_C_8I ? CUDA_R_8I : t;
}

// Calls `visit` with a value of the C++ type of the real part.
template <class Visit> void with_real(Type type, Visit visit) {
    switch (real_type(type)) {
    case F32: return visit(0.f);
    case F64: return visit(0.0);
    case F16: return visit(__half(0.f));
    case CUDA_R_16BF: return visit(__nv_bfloat16(0.f));
    case CUDA_R_8I: return visit(int8_t(0));
    default: return visit(0);
    }
}

// The array has room to spare, so that an empty one is not NULL.
inline std::vector<char> encode(const Numbers &values, Type type) {
    int parts = 1 + (real_type(type) != type);
    std::vector<char> bytes;
    with_real(type, [&](auto real) {
        bytes.resize(values.size() * parts * sizeof real + 16);
        for (size_t i = 0; i < values.size() * parts; i++) ((decltype(real) *)bytes.data())[i] = ((double *)&values[i / parts])[i % parts];
    });
    return bytes;
}

inline void *upload(const Numbers &values, Type type) { return to_device(encode(values, type)); }

inline Numbers download(const void *device, size_t n, Type type) {
    int parts = 1 + (real_type(type) != type);
    Numbers values(n);
    with_real(type, [&](auto real) {
        auto host = to_host((const decltype(real) *)device, n * parts);
        for (size_t i = 0; i < n * parts; i++) ((double *)&values[i / parts])[i % parts] = double(host[i]);
    });
    return values;
}

inline int *ints(const Ints &values) { return to_device(values); }

inline void *upload_indices(Ints values, cusparseIndexType_t type, int base) {
    for (int &value : values) value += base;
    values.push_back(0);
    return type == I64 ? (void *)to_device(std::vector<int64_t>(values.begin(), values.end())) : ints(values);
}

inline Ints download_indices(const void *device, size_t n, cusparseIndexType_t type) {
    if (type == I32) return to_host((const int *)device, n);
    auto wide = to_host((const int64_t *)device, n);
    return Ints(wide.begin(), wide.end());
}

struct Host {
    int rows, columns;
    Numbers values = Numbers(size_t(rows) * columns);
    Number &operator()(int i, int j) { return values[i + size_t(j) * rows]; }
    Number operator()(int i, int j) const { return values[i + size_t(j) * rows]; }
};

template <class Make> Host tabulate(int rows, int columns, Make make) {
    Host m{rows, columns};
    for (int j = 0; j < columns; j++)
        for (int i = 0; i < rows; i++) m(i, j) = make(i, j);
    return m;
}

// Small whole numbers, so that every order of summation gives the same. One in `rarity` is not 0.
inline Host random_matrix(int rows, int columns, Type type, uint32_t seed, int rarity = 1) {
    return tabulate(rows, columns, [&](int i, int j) {
        uint32_t bits = mix(mix(seed) + i * 4099 + j);
        return bits % rarity ? 0 : Number((bits >> 8 & 2) - 1.0, real_type(type) != type ? (bits >> 12) % 3 - 1.0 : 0);
    });
}

inline Host apply(cusparseOperation_t op, const Host &a) {
    return op == N ? a : tabulate(a.columns, a.rows, [&](int i, int j) { return op == H ? conj(a(j, i)) : a(j, i); });
}

inline Host product(const Host &a, const Host &b) {
    return tabulate(a.rows, b.columns, [&](int i, int j) {
        Number sum = 0;
        for (int k = 0; k < a.columns; k++) sum += a(i, k) * b(k, j);
        return sum;
    });
}

inline Host combine(Number alpha, const Host &a, Number beta, const Host &b) {
    return tabulate(a.rows, a.columns, [&](int i, int j) { return alpha * a(i, j) + beta * b(i, j); });
}

inline Host triangle(const Host &a, bool upper, bool unit) {
    return tabulate(a.rows, a.rows, [&](int i, int j) { return i == j && unit ? 1 : i == j || (j > i) == upper ? a(i, j) : 0; });
}

inline Host solvable(int n, Type type) {
    Host a = random_matrix(n, n, type, 5, 3);
    for (int i = 0; i < n; i++) a(i, i) = real_type(type) != type ? Number(4, 4) : 4;
    return a;
}

inline bool agree(const Numbers &got, const Numbers &want, double tolerance = 1e-5) {
    for (size_t i = 0; i < want.size(); i++)
        if (got.size() != want.size() || !(abs(got[i] - want[i]) <= tolerance * (1 + abs(want[i])))) return false;
    return true;
}

// Prints the status of a call that failed, or else whether its result is right. NVIDIA's
// library answers "internal error" for a few of the things that it does not support.
template <class Judge> void verdict(int status, Judge is_right) {
    if (status) printf(" %d", status == CUSPARSE_STATUS_INTERNAL_ERROR ? CUSPARSE_STATUS_NOT_SUPPORTED : status);
    else printf(is_right() ? " ok" : " WRONG");
}

struct Form {
    const char *name;
    cusparseFormat_t format;
    cusparseIndexType_t index = I32;
    cusparseIndexBase_t base = BASE0;
    cusparseOrder_t order = BY_ROW;
    int height = format == BSR || format == BLOCKED ? 2 : 1, width = height;
};

// A matrix in one of the sparse formats. Slices have two rows.
struct Sparse {
    Ints starts = {0}, majors, minors;
    Numbers numbers;
    void *offsets, *indices, *values;
    int count;
    cusparseSpMatDescr_t descr = nullptr;
    int status;

    Sparse(const Host &given, const Form &f, Type type, const Host *pattern = nullptr) {
        Host a = apply(f.format == CSC ? T : N, given), mask = apply(f.format == CSC ? T : N, pattern ? *pattern : given);
        for (int i = 0; i < a.rows / f.height; i++) {
            for (int j = 0; j < a.columns / f.width; j++) {
                Host block = tabulate(f.height, f.width, [&](int r, int c) { return mask(i * f.height + r, j * f.width + c); });
                if (block.values == Numbers(block.values.size())) continue;
                block = tabulate(f.height, f.width, [&](int r, int c) { return a(i * f.height + r, j * f.width + c); });
                majors.push_back(i), minors.push_back(j);
                for (Number value : apply(f.order == BY_ROW ? T : N, block).values) numbers.push_back(value);
            }
            starts.push_back(minors.size());
        }
        count = minors.size();
        int widest = f.format == SLICED ? slice(f) : f.format == BLOCKED ? pad(a, f) : 0;
        offsets = upload_indices(f.format == COO ? majors : starts, f.index, f.base);
        indices = upload_indices(minors, f.index, f.base), values = upload(numbers, type);
        int m = given.rows, n = given.columns;
        status = f.format == COO   ? cusparseCreateCoo(&descr, m, n, count, offsets, indices, values, f.index, f.base, type)
                 : f.format == CSR ? cusparseCreateCsr(&descr, m, n, count, offsets, indices, values, f.index, f.index, f.base, type)
                 : f.format == CSC ? cusparseCreateCsc(&descr, m, n, count, offsets, indices, values, f.index, f.index, f.base, type)
                 : f.format == BSR ? cusparseCreateBsr(&descr, m / f.height, n / f.width, count, f.height, f.width, offsets, indices, values, f.index, f.index, f.base, type, f.order)
                 : f.format == SLICED ? cusparseCreateSlicedEll(&descr, m, n, count, numbers.size(), 2, offsets, indices, values, f.index, f.index, f.base, type)
                                      : cusparseCreateBlockedEll(&descr, m, n, 2, 2 * widest, indices, values, f.index, f.base, type);
    }

    int slice(const Form &f) {
        Ints slices = {0}, columns;
        Numbers padded;
        for (size_t i = 0; i + 2 < starts.size(); i += 2) {
            for (int k = 0; k < std::max(starts[i + 1] - starts[i], starts[i + 2] - starts[i + 1]); k++) {
                for (size_t row : {i, i + 1}) {
                    bool there = starts[row] + k < starts[row + 1];
                    columns.push_back(there ? minors[starts[row] + k] : -1 - f.base), padded.push_back(there ? numbers[starts[row] + k] : 0);
                }
            }
            slices.push_back(columns.size());
        }
        starts = slices, minors = columns, numbers = padded;
        return 0;
    }

    int pad(const Host &a, const Form &f) {
        int widest = 0;
        for (int i = 0; i < a.rows / 2; i++) widest = std::max(widest, starts[i + 1] - starts[i]);
        Ints columns;
        for (int i = 0; i < a.rows / 2; i++)
            for (int k = starts[i]; k < starts[i] + widest; k++) columns.push_back(k < starts[i + 1] ? minors[k] : -1 - f.base);
        minors = columns;
        numbers = tabulate(2 * widest, a.rows, [&](int k, int i) {
                      int column = columns[i / 2 * widest + k / 2];
                      return column < 0 ? 0 : a(i, 2 * column + k % 2);
                  }).values;
        return widest;
    }
};

// A dense matrix whose leading dimension has room to spare. One column is also a vector.
struct Dense {
    Type type;
    cusparseOrder_t order;
    Host stored;
    void *values;
    cusparseDnMatDescr_t descr = nullptr;
    cusparseDnVecDescr_t vector = nullptr;

    Dense(const Host &a, Type type, cusparseOrder_t order = BY_COLUMN) : type(type), order(order), stored(apply(order == BY_ROW ? T : N, a)) {
        values = upload(tabulate(step(), stored.columns, [&](int i, int j) { return i < stored.rows ? stored(i, j) : 99; }).values, type);
        cusparseCreateDnMat(&descr, a.rows, a.columns, step(), values, type, order);
        cusparseCreateDnVec(&vector, a.rows, values, type);
    }
    int step() const { return stored.rows + 2; }
    Host get() const {
        Host all{step(), stored.columns, download(values, step() * stored.columns, type)};
        return apply(order == BY_ROW ? T : N, tabulate(stored.rows, stored.columns, [&](int i, int j) { return all(stored.rows, j) == 99.0 ? all(i, j) : NAN; }));
    }
};

// A scalar that lies where the handle's pointer mode says.
struct Scalar {
    Number value;
    std::vector<char> bytes;
    void *at;
    Scalar(Number given, Type type) : value(real_type(type) != type ? given : given.real()), bytes(encode({value}, type)) {
        cusparsePointerMode_t mode;
        CHECK(cusparseGetPointerMode(h, &mode));
        at = mode == CUSPARSE_POINTER_MODE_HOST ? bytes.data() : to_device(bytes);
    }
};

inline cusparseMatDescr_t describe(int base = 0, int fill = 0, int diagonal = 0, int type = 0) {
    cusparseMatDescr_t descr;
    CHECK(cusparseCreateMatDescr(&descr));
    CHECK(cusparseSetMatIndexBase(descr, cusparseIndexBase_t(base)) || cusparseSetMatFillMode(descr, cusparseFillMode_t(fill)));
    CHECK(cusparseSetMatDiagType(descr, cusparseDiagType_t(diagonal)) || cusparseSetMatType(descr, cusparseMatrixType_t(type)));
    return descr;
}

inline void show(const char *label, const void *device, size_t n) { print_values(label, to_host((const float *)device, n)); }
inline void show_ints(const char *label, const void *device, size_t n) { print_values(label, to_host((const int *)device, n)); }
