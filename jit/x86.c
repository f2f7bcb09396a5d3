/* Describes an x86 processor as a struct jit_target. */
#include "base/debug.h"
#include "jit/target.h"

#include <cpuid.h>
#include <string.h>

/* The leaves of cpuid that give the vendor, the model and the features. */
enum { VENDOR, FEATURES, EXTENDED, MORE_EXTENDED, OF_AMD, LEAVES };
enum { EAX, EBX, ECX, EDX, REGISTERS };

static void read_leaves(uint32_t words[LEAVES][REGISTERS])
{
    static const uint32_t leaves[LEAVES][2] = {{0, 0}, {1, 0}, {7, 0}, {7, 1}, {0x80000001, 0}};
    for (unsigned i = 0; i < LEAVES; i++)
        __get_cpuid_count(leaves[i][0], leaves[i][1], &words[i][EAX], &words[i][EBX],
                          &words[i][ECX], &words[i][EDX]);
    words[FEATURES][EBX] = words[OF_AMD][EBX] = 0; /* they number the core that asks */
}

/* These tests also ask whether the system saves the wide registers. Every such processor has F16C.
 */
static enum jit_level level_of_this_machine(void)
{
    __builtin_cpu_init();
    if (!__builtin_cpu_supports("avx2") || !__builtin_cpu_supports("fma") ||
        !__builtin_cpu_supports("bmi") || !__builtin_cpu_supports("bmi2"))
        return JIT_BASELINE;
    bool has_avx512 = __builtin_cpu_supports("avx512f") && __builtin_cpu_supports("avx512bw") &&
                      __builtin_cpu_supports("avx512cd") && __builtin_cpu_supports("avx512dq") &&
                      __builtin_cpu_supports("avx512vl");
    return has_avx512 ? JIT_AVX512 : JIT_AVX2;
}

static void describe_level(struct jit_target *target, enum jit_level level)
{
    memset(target, 0, sizeof *target);
    target->level = level;
    target->has_directed_fma = target->has_halves = target->masks_words = level >= JIT_AVX2;
    target->masks_hide_streams = true;
    target->has_byte_operations = level >= JIT_AVX2;
    target->has_scale = target->has_rsqrt_estimate = level == JIT_AVX512;
    target->rounds_cheaply = target->masks_cheaply = level == JIT_AVX512;
}

/* Microcode slows Intel's gathers before the cores that brought `serialize`, AMD's before those
 * that brought `vaes`, and AMD's scatters. Only AMD has `sse4a`. */
static void describe_this_machine(struct jit_target *target)
{
    enum { SERIALIZE = 1 << 14 };
    uint32_t words[LEAVES][REGISTERS] = {0};
    read_leaves(words);
    describe_level(target, level_of_this_machine());
    bool is_new_intel = words[EXTENDED][EDX] & SERIALIZE;
    bool is_new_amd = (words[OF_AMD][ECX] & bit_SSE4a) && (words[EXTENDED][ECX] & bit_VAES);
    target->is_native = true;
    target->masks_hide_streams = words[OF_AMD][ECX] & bit_SSE4a;
    target->gathers_words = target->level >= JIT_AVX2 && (is_new_intel || is_new_amd);
    target->gathers_any = target->level == JIT_AVX512 && target->gathers_words;
    target->scatters_any = target->level == JIT_AVX512 && is_new_intel;
    memcpy(target->signature, words, sizeof words);
}

bool jit_target_choose(const char *choice, struct jit_target *target, struct ptx_error *error)
{
    static const char *const words[] = {[JIT_AVX2] = "avx2", [JIT_AVX512] = "avx512"};
    if (!choice || !*choice || strcmp(choice, "native") == 0) {
        describe_this_machine(target);
        return true;
    }
    for (enum jit_level level = JIT_AVX2; level < COUNT_OF(words); level++) {
        if (strcmp(choice, words[level]) != 0)
            continue;
        describe_level(target, level);
        return level <= level_of_this_machine() ||
               ptx_error_set(error, PTX_UNSUPPORTED,
                             "HOSTWARP_CPU is '%s', which this processor lacks", choice);
    }
    return ptx_error_set(error, PTX_UNSUPPORTED,
                         "HOSTWARP_CPU is '%.64s', but must be native, avx2 or avx512", choice);
}

const char *jit_describe_processor(bool *is_slow)
{
    static const char *const texts[] = {[JIT_BASELINE] = "no AVX2, so kernels will be slow",
                                        [JIT_AVX2] = "AVX2",
                                        [JIT_AVX512] = "AVX-512"};
    enum jit_level level = level_of_this_machine();
    *is_slow = level == JIT_BASELINE;
    return texts[level];
}
