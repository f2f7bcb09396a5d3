// For results that a case compares with a tolerance. They may differ from the GPU's, but not
// between hostwarp's tiers, so the runner sets SHOW_BITS and compares these lines.
#pragma once
#include <cstdio>
#include <cstdlib>

// `results` is a std::vector or a std::string.
template <class Results> void show_bits(const char *label, const Results &results) {
    if (!getenv("SHOW_BITS")) return;
    auto bytes = reinterpret_cast<const unsigned char *>(results.data());
    unsigned long long hash = 14695981039346656037ull;
    for (size_t i = 0; i < results.size() * sizeof results[0]; i++)
        hash = (hash ^ bytes[i]) * 1099511628211ull;
    fprintf(stderr, "bits of %s: %016llx\n", label, hash);
}
