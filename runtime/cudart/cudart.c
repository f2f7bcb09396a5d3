/* Our libcudart.so.11.0, .12 and .13: this file, built once for each CUDART_MAJOR.
 *
 * Each export is a jump through a slot, which the constructor fills from libhostwarp.so. So there
 * is one device in a process, however many runtimes it holds. */
#include "base/x86/jump.h"
#include "runtime/entry/lookup.h"

#define KEEP(...) __VA_ARGS__
#define DROP(...)

#if CUDART_MAJOR == 11
#define THIS_ABI ABI_11
#define IF_ABI_11 KEEP
#define IF_ABI_12 DROP
#define IF_ABI_13 DROP
#elif CUDART_MAJOR == 12
#define THIS_ABI ABI_12
#define IF_ABI_11 DROP
#define IF_ABI_12 KEEP
#define IF_ABI_13 DROP
#else
#define THIS_ABI ABI_13
#define IF_ABI_11 DROP
#define IF_ABI_12 DROP
#define IF_ABI_13 KEEP
#endif
#define IF_ABI_11_12(...) IF_ABI_11(__VA_ARGS__) IF_ABI_12(__VA_ARGS__)
#define IF_ABI_12_13(...) IF_ABI_12(__VA_ARGS__) IF_ABI_13(__VA_ARGS__)
#define IF_ABI_ALL KEEP

#define EXPORT(name, abis, missing)                                \
    IF_##abis(__attribute__((used)) runtime_function *slot_##name; \
              JUMP_DEFINE(".text", #name, "slot_" #name);)
#include "runtime/entry/names.h"

static const struct {
    const char *name;
    runtime_function **slot;
} exports[] = {
#define EXPORT(name, abis, missing) IF_##abis({#name, &slot_##name}, )
#include "runtime/entry/names.h"
};

__attribute__((constructor)) static void fill_slots(void)
{
    for (size_t i = 0; i < sizeof exports / sizeof exports[0]; i++)
        *exports[i].slot = hostwarp_private_lookup(exports[i].name, THIS_ABI);
}
