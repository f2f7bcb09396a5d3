// Calls the dense routines of cuSOLVER by name, with arguments that are looked up by name too. That
// way one piece of a case serves all four precisions and both interfaces.
#pragma once
#include "libraries.cuh"
#include <algorithm>
#include <complex>
#include <cusolverDn.h>
#include <dlfcn.h>
#include <map>
#include <sstream>

using Number = std::complex<double>;
using Numbers = std::vector<Number>;
using Text = std::string;

// `?` stands for the precision's letter. The size query takes the same arguments without work
// arrays and results, unless a third text lists them; "-" means that there is no query.
struct Routine {
    Text name, arguments, query = "";
};
#define BUFFERS " work bytes hostWork hostBytes"
inline const Routine ROUTINES[] = {
    {"?potrf", "uplo n A lda work lwork info"},
    {"?potrs", "uplo n nrhs A lda B ldb info", "-"},
    {"?potri", "uplo n A lda work lwork info"},
    {"?potrfBatched", "uplo n As lda info batch", "-"},
    {"?potrsBatched", "uplo n nrhs As lda Bs ldb info batch", "-"},
    {"?lauum", "uplo n A lda work lwork info"},
    {"?getrf", "m n A lda work ipiv info", "m n A lda lwork"},
    {"?getrs", "trans n nrhs A lda ipiv B ldb info", "-"},
    {"?laswp", "n A lda k1 k2 ipiv incx", "-"},
    {"?sytrf", "uplo n A lda ipiv work lwork info", "n A lda lwork"},
    {"?sytri", "uplo n A lda ipiv work lwork info"},
    {"?geqrf", "m n A lda Tau work lwork info", "m n A lda lwork"},
    {"?orgqr", "m n k A lda Tau work lwork info"},
    {"?ormqr", "side trans m n k A lda Tau B ldb work lwork info"},
    {"?gebrd", "m n A lda D E Tau Taup work lwork info", "m n lwork"},
    {"?orgbr", "side m n k A lda Tau work lwork info"},
    {"?sytrd", "uplo n A lda D E Tau work lwork info"},
    {"?orgtr", "uplo n A lda Tau work lwork info"},
    {"?ormtr", "side uplo trans m n A lda Tau B ldb work lwork info"},
    {"?gesvd", "jobu jobvt m n A lda S U ldu V ldv work lwork E info", "m n lwork"},
    {"?gesvdj", "jobz econ m n A lda S U ldu V ldv work lwork info gesvdj"},
    {"?gesvdjBatched", "jobz m n A lda S U ldu V ldv work lwork info gesvdj batch"},
    {"?gesvdaStridedBatched",
     "jobz rank m n A lda strideA S strideS U ldu strideU V ldv strideV work lwork info norms batch"},
    {"?syevd", "jobz uplo n A lda S work lwork info"},
    {"?syevdx", "jobz range uplo n A lda il iu found S work lwork info"},
    {"?syevj", "jobz uplo n A lda S work lwork info syevj"},
    {"?syevjBatched", "jobz uplo n A lda S work lwork info syevj batch"},
    {"?sygvd", "itype jobz uplo n A lda B ldb S work lwork info"},
    {"?sygvdx", "itype jobz range uplo n A lda B ldb il iu found S work lwork info"},
    {"?sygvj", "itype jobz uplo n A lda B ldb S work lwork info syevj"},
    {"??gesv", "n nrhs A lda ipiv B ldb X ldx work bytes iter info", "n nrhs A lda ipiv B ldb X ldx work bytes"},
    {"??gels", "m n nrhs A lda B ldb X ldx work bytes iter info", "m n nrhs A lda B ldb X ldx work bytes"},
    {"IRSXgesv", "irs infos n nrhs A lda B ldb X ldx work bytes iter info", "irs n nrhs bytes"},
    {"IRSXgels", "irs infos m n nrhs A lda B ldb X ldx work bytes iter info", "irs m n nrhs bytes"},
    {"Xpotrf", "params uplo n type A lda compute" BUFFERS " info"},
    {"Xpotrs", "params uplo n nrhs type A lda typeB B ldb info", "-"},
    {"Xtrtri", "uplo diag n type A lda" BUFFERS " info"},
    {"Xgetrf", "params m n type A lda ipiv64 compute" BUFFERS " info", "params m n type A lda compute bytes hostBytes"},
    {"Xgetrs", "params trans n nrhs type A lda ipiv64 typeB B ldb info", "-"},
    {"Xsytrs", "uplo n nrhs type A lda ipiv64 typeB B ldb" BUFFERS " info"},
    {"Xgeqrf", "params m n type A lda typeB Tau compute" BUFFERS " info"},
    {"Xlarft", "params direct storev m k type A lda typeB Tau typeB B ldb compute" BUFFERS},
    {"Xsyevd", "params jobz uplo n type A lda real S compute" BUFFERS " info"},
    {"Xsyevdx", "params jobz range uplo n type A lda vl vu il iu found real S compute" BUFFERS " info"},
    {"XsyevBatched", "params jobz uplo n type A lda real S compute" BUFFERS " info batch"},
    {"Xgeev", "params jobvl jobz n type A lda typeW W typeB U ldu typeB V ldv compute" BUFFERS " info"},
    {"Xgesvd", "params jobu jobvt m n type A lda real S typeB U ldu typeB V ldv compute" BUFFERS " info"},
    {"Xgesvdp", "params jobz econ m n type A lda real S typeB U ldu typeB V ldv compute" BUFFERS " info norms"},
    {"Xgesvdr", "params jobu jobvt m n k p niters type A lda real S typeB U ldu typeB V ldv compute" BUFFERS " info"},
};

inline std::vector<Text> words(const Text &text) {
    std::istringstream stream(text);
    std::vector<Text> found;
    for (Text word; stream >> word;) found.push_back(word);
    return found;
}

inline bool is_among(const Text &word, const Text &list) {
    return (" " + list + " ").find(" " + word + " ") != Text::npos;
}

inline cusolverDnHandle_t dense_handle() {
    static cusolverDnHandle_t handle;
    if (!handle) CHECK(cusolverDnCreate(&handle));
    return handle;
}

// The arguments of a series of calls. Every array starts full of UNTOUCHED.
struct Problem {
    static constexpr int UNTOUCHED = 77;
    using Settings = std::map<Text, int64_t>;

    char letter, lower_letter; // the second is for the solvers that refine
    size_t capacity, work_size = 0;
    bool hides_output = true;
    Settings values;
    std::map<Text, void *> arrays;
    double bounds[2] = {}, norms[8] = {};
    float float_bounds[2] = {};
    int64_t found = UNTOUCHED, iter = UNTOUCHED;
    std::vector<char> host_work;
    cusolverDnParams_t params;
    syevjInfo_t syevj;
    gesvdjInfo_t gesvdj;
    cusolverDnIRSParams_t irs;
    cusolverDnIRSInfos_t infos;

    bool is_complex() const { return letter == 'C' || letter == 'Z'; }
    bool is_double() const { return letter == 'D' || letter == 'Z'; }
    int64_t &operator[](const Text &name) { return values[name]; }

    Problem(char letter, int m, int n, int batch = 2)
        : letter(letter), lower_letter(letter), capacity(size_t(std::max(m, n) + 2) * (std::max(m, n) + 2) * batch) {
        int real = is_double() ? CUDA_R_64F : CUDA_R_32F, type = real + 4 * is_complex();
        CHECK(cusolverDnCreateParams(&params));
        CHECK(cusolverDnCreateSyevjInfo(&syevj));
        CHECK(cusolverDnCreateGesvdjInfo(&gesvdj));
        CHECK(cusolverDnIRSParamsCreate(&irs));
        CHECK(cusolverDnIRSInfosCreate(&infos));
        auto precision = cusolverPrecType_t(CUSOLVER_R_32F - is_double() + 10 * is_complex());
        CHECK(cusolverDnIRSParamsSetSolverPrecisions(irs, precision, precision));
        CHECK(cusolverDnIRSParamsSetRefinementSolver(irs, CUSOLVER_IRS_REFINE_CLASSICAL));
        values = {{"m", m}, {"n", n}, {"k", std::min(m, n)}, {"rank", n}, {"nrhs", 1}, {"batch", batch},
                  {"lda", m}, {"ldb", m}, {"ldx", m}, {"ldu", m}, {"ldv", n}, {"strideA", m * n},
                  {"strideS", n}, {"strideU", m * n}, {"strideV", n * n}, {"uplo", 0}, {"side", 0},
                  {"trans", 0}, {"diag", 0}, {"jobz", 1}, {"jobvl", 0}, {"jobu", 'S'}, {"jobvt", 'S'},
                  {"econ", 0}, {"itype", 1}, {"range", CUSOLVER_EIG_RANGE_I}, {"il", 1}, {"iu", n},
                  {"k1", 1}, {"k2", m}, {"incx", 1}, {"p", 0}, {"niters", 2}, {"direct", 0}, {"storev", 0},
                  {"type", type}, {"typeB", type}, {"compute", type}, {"real", real}, {"typeW", real + 4},
                  {"handle", (int64_t)dense_handle()}, {"params", (int64_t)params}, {"irs", (int64_t)irs},
                  {"infos", (int64_t)infos}, {"syevj", (int64_t)syevj}, {"gesvdj", (int64_t)gesvdj},
                  {"found", (int64_t)&found}, {"iter", (int64_t)&iter}, {"norms", (int64_t)norms},
                  {"vl", is_double() ? (int64_t)bounds : (int64_t)float_bounds}};
        values["vu"] = values["vl"] + (is_double() ? 8 : 4);
    }

    ~Problem() {
        for (auto &[name, array] : arrays) cudaFree(array);
        cusolverDnDestroyParams(params), cusolverDnDestroySyevjInfo(syevj), cusolverDnDestroyGesvdjInfo(gesvdj);
        cusolverDnIRSParamsDestroy(irs), cusolverDnIRSInfosDestroy(infos);
    }

    int parts(const Text &name) const {
        if (name == "W") return values.at("typeW") >= 4 ? 2 : 1;
        return is_complex() && !is_among(name, "S D E info ipiv ipiv64") ? 2 : 1;
    }

    // Calls `use` with a zero of the type that the array's parts have.
    template <class Use> void with_type(const Text &name, Use use) {
        if (name == "ipiv64") use(int64_t());
        else if (name == "ipiv" || name == "info") use(int());
        else if (is_double()) use(double());
        else use(float());
    }

    void set(const Text &name, const Numbers &numbers) {
        with_type(name, [&](auto zero) {
            size_t step = parts(name);
            std::vector<decltype(zero)> host(capacity * step);
            for (size_t i = 0; i < capacity; i++) {
                Number number = i < numbers.size() ? numbers[i] : UNTOUCHED;
                host[i * step + step - 1] = number.imag(), host[i * step] = number.real();
            }
            cudaFree(arrays[name]);
            arrays[name] = to_device(host);
        });
    }

    void *array(const Text &name) {
        if (!arrays.count(name)) set(name, {});
        return arrays[name];
    }

    Numbers get(const Text &name, size_t count) {
        Numbers numbers(count);
        with_type(name, [&](auto zero) {
            size_t step = parts(name);
            auto host = to_host((decltype(zero) *)array(name), count * step);
            for (size_t i = 0; i < count; i++) numbers[i] = Number(host[i * step], step > 1 ? host[i * 2 + 1] : 0);
        });
        return numbers;
    }

    int info() { return (int)get("info", 1)[0].real(); }

    int64_t argument(const Text &name, bool is_query) {
        if (is_query && is_among(name, "lwork bytes hostBytes")) return (int64_t)&values[name];
        if (values.count(name)) return values[name];
        if (name == "hostWork") return (int64_t)host_work.data();
        if (name != "As" && name != "Bs") return (int64_t)array(name);
        size_t size = values["m"] * (name == "As" ? values["m"] : 1) * parts("A") * (is_double() ? 8 : 4);
        std::vector<char *> members;
        for (int i = 0; i < std::max<int>(values["batch"], 1); i++) members.push_back((char *)array(name.substr(0, 1)) + i * size);
        cudaFree(arrays[name]);
        return (int64_t)(arrays[name] = to_device(members));
    }

    // On x86-64, whole numbers and pointers travel alike, and apart from floating-point arguments.
    int invoke(Text name, const Text &arguments, bool is_query) {
        if (is_complex() && name.substr(0, 3) == "?or") name.replace(1, 2, "un");
        if (is_complex() && name.substr(0, 3) == "?sy" && !is_among(name.substr(3, 3), "trf tri")) name.replace(1, 2, "he");
        if (name[0] == '?') name[0] = letter;
        if (name[1] == '?') name[1] = lower_letter;
        void *function = dlsym(RTLD_DEFAULT, ("cusolverDn" + name).c_str());
        CHECK(!function);
        int64_t a[32] = {values["handle"]}, count = 1;
        for (const Text &word : words(arguments)) a[count++] = argument(word, is_query);
        double low = bounds[0], high = bounds[1];
        float_bounds[0] = low, float_bounds[1] = high;
        if (!is_double()) memcpy(&low, float_bounds, 4), memcpy(&high, float_bounds + 1, 4);
#define EIGHT(i) a[i], a[i + 1], a[i + 2], a[i + 3], a[i + 4], a[i + 5], a[i + 6], a[i + 7]
        auto call = [&] { return ((int (*)(...))function)(EIGHT(0), EIGHT(8), EIGHT(16), EIGHT(24), low, high); };
        return hides_output ? quietly(call) : call();
    }

    static const Routine &routine(const Text &name) {
        for (const Routine &routine : ROUTINES)
            if (routine.name == name) return routine;
        abort();
    }

    int query(const Text &name) {
        Text arguments = routine(name).query;
        if (arguments == "-") return 0;
        if (arguments.empty())
            for (const Text &word : words(routine(name).arguments))
                if (!is_among(word, "work hostWork info norms")) arguments += word + " ";
        values["lwork"] = values["bytes"] = values["hostBytes"] = 0;
        return invoke(name + "_bufferSize", arguments, true);
    }

    void reserve() {
        size_t size = values["lwork"] * 16 + values["bytes"] + 256;
        host_work.resize(values["hostBytes"] + 1);
        if (size <= work_size) return;
        cudaFree(arrays["work"]);
        arrays["work"] = device_zeros<char>(work_size = size);
    }

    int run(const Text &name) {
        set("info", {});
        return invoke(name, routine(name).arguments, false);
    }

    int call(const Text &name, const Settings &settings = {}) {
        for (auto &[key, value] : settings) values[key] = value;
        if (int status = query(name)) return status;
        reserve();
        return run(name);
    }

    // Column-major, with parts between -1 and 1.
    Numbers general(int m, int n, uint32_t seed = 1) const {
        auto parts = random_values<double>(2 * m * n, 2048, seed);
        Numbers matrix(m * n);
        for (int i = 0; i < m * n; i++)
            matrix[i] = Number(parts[2 * i] / 1024 - 1, is_complex() ? parts[2 * i + 1] / 1024 - 1 : 0);
        return matrix;
    }

    Numbers hermitian(int n, double shift, uint32_t seed = 1) const {
        Numbers matrix = general(n, n, seed);
        for (int j = 0; j < n; j++) {
            for (int i = 0; i < j; i++) matrix[i + j * n] = conj(matrix[j + i * n]);
            matrix[j + j * n] = matrix[j + j * n].real() + shift;
        }
        return matrix;
    }
};

inline Numbers operator+(Numbers first, const Numbers &second) {
    first.insert(first.end(), second.begin(), second.end());
    return first;
}
