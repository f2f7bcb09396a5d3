// Prints what a series of cuSOLVER calls leaves in double precision, real and complex, and whether
// single precision agrees.
#pragma once
#include "cusolver_problem.cuh"
#include <functional>

struct Trial : Problem {
    using Problem::Problem;
    std::vector<std::pair<Text, Numbers>> results;

    void note(const Text &label, const Numbers &numbers) { results.push_back({label, numbers}); }
    void show(const Text &name, size_t count) { note(name, get(name, count)); }
    // For vectors, whose signs are not defined.
    void show_moduli(const Text &name, size_t count) {
        Numbers numbers = get(name, count);
        for (Number &number : numbers) number = abs(number);
        note("|" + name + "|", numbers);
    }
    void step(const Text &name, const Settings &settings = {}) {
        int status = call(name, settings);
        note(name, {status, info()});
    }
};

inline void print_part(const char *format, double part) {
    if (std::isnan(part)) printf(format[0] == ' ' ? " nan" : "+nan");
    else printf(format, floor(part * 1e3 + 0.4137) / 1e3 + 0.0);
}

inline void trial(const Text &label, int m, int n, const std::function<void(Trial &)> &work, const Text &letters = "DZ") {
    for (char letter : letters) {
        Trial precise(letter, m, n), rough(letter == 'D' ? 'S' : 'C', m, n);
        work(precise), work(rough);
        printf("%s, %c\n", label.c_str(), letter);
        for (size_t i = 0; i < precise.results.size(); i++) {
            auto &[name, numbers] = precise.results[i];
            bool agrees = true;
            printf("  %s:", name.c_str());
            for (size_t j = 0; j < numbers.size(); j++) {
                Number other = rough.results[i].second[j];
                print_part(" %g", numbers[j].real());
                if (!(fabs(numbers[j].imag()) < 1e-4)) print_part("%+gi", numbers[j].imag());
                if (std::isfinite(abs(numbers[j]))) agrees &= abs(other - numbers[j]) < 1e-3 * (1 + abs(other));
            }
            printf(agrees ? "\n" : " (single precision differs)\n");
        }
        fflush(stdout);
    }
}

// The triangle that `uplo` does not name must be neither read nor written.
inline Numbers triangle(Numbers matrix, int n, int uplo) {
    for (int j = 0; j < n; j++)
        for (int i = 0; i < j; i++) matrix[uplo ? j + i * n : i + j * n] = 55;
    return matrix;
}
