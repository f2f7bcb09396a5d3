// What each dense routine of cuSOLVER answers when one argument is bad, or a size is 0. An entry is
// the status of the call and what it leaves in info ("-": nothing).
// nvcc: -lcusolver
#include "cusolver_problem.cuh"

static const std::map<Text, std::vector<int64_t>> TRIALS = {
    {"uplo", {2, 9}}, {"side", {9}}, {"trans", {1, 2, 9}}, {"diag", {9}}, {"jobz", {9}}, {"jobvl", {1, 9}},
    {"jobu", {'X', 's', 'A'}}, {"jobvt", {'X', 's', 'A'}}, {"econ", {9}}, {"itype", {0, 4}}, {"range", {9, 1003}},
    {"direct", {1, 9}}, {"storev", {1, 9}}, {"m", {-1, 0, 3}}, {"n", {-1, 0}}, {"k", {-1, 0, 5}},
    {"nrhs", {-1, 0, 2}}, {"rank", {0, 5}}, {"p", {-1, 3}}, {"niters", {-1, 0}}, {"il", {0, 5}}, {"iu", {0, 5}},
    {"lda", {3}}, {"ldb", {3}}, {"ldx", {3}}, {"ldu", {3}}, {"ldv", {3}}, {"batch", {-1, 0}},
    {"lwork", {-1, 0}}, {"bytes", {0}}, {"type", {CUDA_R_16F}}, {"typeB", {CUDA_R_32F}}, {"real", {CUDA_R_32F}},
    {"typeW", {CUDA_C_32F}}, {"compute", {CUDA_R_32F}}, {"params", {0}},
};

// NVIDIA's library crashes on these, or goes on as if all were well, or answers out of character.
static const std::map<Text, Text> LEFT_OUT = {
    {"?potrfBatched", "n=0 empty empty-and-lda=0"}, {"?lauum", "n=-1"}, {"?getrf", "m=-1 n=-1"}, {"?laswp", "lda=3"},
    {"?orgqr", "empty"}, {"?gebrd", "m=0 n=0 empty"},  {"Xgetrf", "m=-1 n=-1"},
    {"Xlarft", "direct=9 k=-1 lda=3 ldb=3"}, {"Xgesvdp", "m=-1 n=-1"},
};

static void attempt(char letter, const Text &name, const Text &label, const Problem::Settings &changes) {
    if (LEFT_OUT.count(name) && is_among(label, LEFT_OUT.at(name))) return;
    Problem problem(letter, 4, 4);
    problem.set("A", problem.hermitian(4, 5) + problem.hermitian(4, 5));
    problem.set("B", problem.hermitian(4, 6));
    problem.set("ipiv", {1, 2, 3, 4}), problem.set("ipiv64", {1, 2, 3, 4}), problem.set("Tau", {1, 1, 1, 1});
    if (name == "Xgesvdr") problem["k"] = 2;
    CHECK(problem.query(name));
    problem["lwork"] *= 4, problem["bytes"] *= 4, problem["hostBytes"] *= 4;
    problem.reserve();
    bool is_of_types = false;
    for (auto &[key, value] : changes) problem[key] = value, is_of_types |= is_among(key, "type typeB typeW real compute");
    int status = problem.run(name), info = problem.info();
    if (label.empty()) return;
    printf(" %s%s:%d", letter == 'Z' ? "complex-" : "", label.c_str(), status);
    if (!is_of_types) printf(",%s", info == Problem::UNTOUCHED ? "-" : std::to_string(info).c_str());
}

int main() {
    for (const Routine &routine : ROUTINES) {
        // NVIDIA's sytri does nothing, and its expert solvers return success for bad sizes.
        const Text &name = routine.name;
        if (is_among(name, "?sytri IRSXgesv IRSXgels")) continue;
        printf("%s", name.c_str());
        attempt('D', name, "", {}); // On a card, an error of the routine before can linger.
        attempt('D', name, "valid", {});
        for (auto &[word, values] : TRIALS)
            for (int64_t value : is_among(word, routine.arguments) ? values : std::vector<int64_t>())
                for (char letter : Text(word == "trans" ? "DZ" : "D"))
                    attempt(letter, name, word + "=" + std::to_string(value), {{word, value}});
        if (is_among(name, "?getrf ?syevd Xgesvd")) attempt('D', name, "no-handle", {{"handle", 0}});
        attempt('D', name, "empty", {{"m", 0}, {"n", 0}, {"k", 0}, {"iu", 0}});
        attempt('D', name, "empty-and-lda=0", {{"m", 0}, {"n", 0}, {"k", 0}, {"iu", 0}, {"lda", 0}});
        if (is_among("ldv", routine.arguments))
            attempt('D', name, "no-vectors-and-ldv=1", {{"jobz", 0}, {"jobu", 'N'}, {"jobvt", 'N'}, {"ldu", 1}, {"ldv", 1}});
        if (is_among("jobu", routine.arguments)) attempt('D', name, "both-overwrite", {{"jobu", 'O'}, {"jobvt", 'O'}});
        printf("\n");
        fflush(stdout);
    }
}
