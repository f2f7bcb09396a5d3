/* Fat binaries, built here byte by byte in the layout that nvcc 12 and 13 write. */
#include "ptx/fatbin.h"
#include "tests/unit/modules.h"

#include <lz4.h>
#include <stdio.h>
#include <zstd.h>

enum { CONTAINER_HEADER = 16, ENTRY_HEADER = 80, LZ4 = 0x2000, ZSTD = 0x8000, ARCH = 0x100000 };

struct container {
    uint8_t bytes[4096];
    size_t size;
};

static void put(uint8_t *place, uint64_t value, size_t size)
{
    memcpy(place, &value, size);
}

/* The entry's one kernel is named after its target, as in k75. */
static void add_entry(struct container *container, unsigned kind, unsigned target, unsigned flags)
{
    char text[200];
    size_t length = (size_t)sprintf(text, ".version 9.0\n.target sm_%u\n.visible .entry k%u%s() {}",
                                    target, target, flags & ARCH ? "a" : "");
    uint8_t *header = container->bytes + (container->size ? container->size : CONTAINER_HEADER);
    char *payload = (char *)header + ENTRY_HEADER;
    size_t size = length;
    if (flags & LZ4)
        size = (size_t)LZ4_compress_default(text, payload, (int)length, sizeof text);
    else if (flags & ZSTD)
        size = ZSTD_compress(payload, sizeof text, text, length, 1);
    else
        memcpy(payload, text, length);
    size_t padded = (size + 7) / 8 * 8;
    put(header, kind, 2);
    put(header + 4, ENTRY_HEADER, 4);
    put(header + 8, padded, 8);
    put(header + 16, flags & (LZ4 | ZSTD) ? size : 0, 4);
    put(header + 28, target, 4);
    put(header + 40, flags, 8);
    put(header + 56, flags & (LZ4 | ZSTD) ? length : 0, 8);
    container->size = (size_t)(header - container->bytes) + ENTRY_HEADER + padded;
    put(container->bytes, PTX_FATBIN_CONTAINER_MAGIC, 4);
    put(container->bytes + 4, 1, 2);
    put(container->bytes + 6, CONTAINER_HEADER, 2);
    put(container->bytes + 8, container->size - CONTAINER_HEADER, 8);
}

static const struct {
    unsigned capability;
    const char *kernel;
    enum ptx_fatbin_outcome outcome;
} cards[] = {
    {61, "k75", PTX_FATBIN_NEWER_TARGET}, {75, "k75", PTX_FATBIN_LOADED},
    {89, "k86", PTX_FATBIN_LOADED},       {90, "k90a", PTX_FATBIN_LOADED},
    {100, "k90", PTX_FATBIN_LOADED},      {120, "k120", PTX_FATBIN_LOADED},
};

UNIT_TABLE(the_newest_ptx_that_the_card_takes_is_chosen, cards)
{
    struct container container = {0};
    add_entry(&container, PTX_FATBIN_PTX, 86, LZ4);
    add_entry(&container, PTX_FATBIN_SASS, 89, 0);
    add_entry(&container, PTX_FATBIN_PTX, 120, ZSTD);
    add_entry(&container, PTX_FATBIN_PTX, 90, ZSTD | ARCH);
    add_entry(&container, PTX_FATBIN_PTX, 90, LZ4);
    add_entry(&container, PTX_FATBIN_PTX, 75, 0);
    struct ptx_fatbin_choice choice;
    struct ptx_error error;
    const struct ptx_module *module =
        ptx_image_load(container.bytes, container.size, cards[_i].capability, &choice, &error);
    ck_assert_int_eq(choice.outcome, cards[_i].outcome);
    ck_assert_str_eq(module->functions[0]->name, cards[_i].kernel);
}

static const struct {
    unsigned sass, ptx[2], capability, chosen, card_target;
    enum ptx_fatbin_outcome outcome;
} mixtures[] = {
    {90, {120, 100}, 90, 100, 90, PTX_FATBIN_LOADED},
    {90, {75, 120}, 90, 75, 90, PTX_FATBIN_LOADED},
    {80, {80, 86}, 86, 80, 0, PTX_FATBIN_LOADED},
    {80, {120, 100}, 90, 100, 0, PTX_FATBIN_NEWER_TARGET},
    {89, {120, 100}, 86, 100, 0, PTX_FATBIN_NEWER_TARGET},
};

UNIT_TABLE(machine_code_for_the_card_decides_which_ptx_runs, mixtures)
{
    struct container container = {0};
    add_entry(&container, PTX_FATBIN_PTX, mixtures[_i].ptx[0], 0);
    add_entry(&container, PTX_FATBIN_SASS, mixtures[_i].sass, 0);
    add_entry(&container, PTX_FATBIN_PTX, mixtures[_i].ptx[1], 0);
    struct ptx_fatbin_choice choice;
    struct ptx_error error;
    const struct ptx_module *module =
        ptx_image_load(container.bytes, container.size, mixtures[_i].capability, &choice, &error);
    ck_assert_int_eq(choice.outcome, mixtures[_i].outcome);
    ck_assert_uint_eq(module->units[0].target, mixtures[_i].chosen);
    ck_assert_uint_eq(choice.card_target, mixtures[_i].card_target);
}

UNIT_TEST(a_wrapper_of_version_2_links_its_units)
{
    struct container containers[3] = {0};
    add_entry(&containers[0], PTX_FATBIN_SASS, 75, 0);
    add_entry(&containers[1], PTX_FATBIN_PTX, 75, ZSTD);
    add_entry(&containers[2], PTX_FATBIN_PTX, 80, ZSTD);
    const void *units[] = {&containers[1], &containers[2], NULL};
    struct ptx_fatbin_wrapper wrapper = {PTX_FATBIN_WRAPPER_MAGIC, 2, &containers[0], units};
    struct ptx_fatbin_choice choice;
    struct ptx_error error;
    const struct ptx_module *module =
        ptx_image_load(&wrapper, PTX_FATBIN_UNBOUNDED, 90, &choice, &error);
    ck_assert(ptx_find_function(module, "k75") && ptx_find_function(module, "k80"));

    wrapper.version = 1;
    ck_assert_ptr_null(ptx_image_load(&wrapper, PTX_FATBIN_UNBOUNDED, 90, &choice, &error));
    ck_assert(choice.outcome == PTX_FATBIN_NO_PTX && choice.target == 75);
}

static const struct {
    unsigned flags, offset, size;
    uint64_t value;
    const char *message;
} damage[] = {
    {0, 8, 8, 1 << 20, "shorter than its header says"},
    {0, 8, 8, 20, "ends inside an entry's header"},
    {0, 16 + 4, 4, 0, "does not fit its container"},
    {0, 16 + 8, 8, UINT64_MAX, "does not fit its container"},
    {LZ4, 16 + 16, 4, 4000, "packed bytes do not fit"},
    {LZ4, 16 + 56, 8, 1 << 29, "unpacked size is false"},
    {LZ4, 16 + 56, 8, 500, "does not unpack"},
    {ZSTD, 16 + 56, 8, 1 << 20, "unpacked size is false"},
    {ZSTD, 16 + 56, 8, UINT64_MAX, "unpacked size is false"},
    {ZSTD, 16 + 80 + 6, 2, 0xffff, "does not unpack"},
};

UNIT_TABLE(damage_is_named_without_taking_memory, damage)
{
    struct container container = {0};
    add_entry(&container, PTX_FATBIN_PTX, 75, damage[_i].flags);
    put(container.bytes + damage[_i].offset, damage[_i].value, damage[_i].size);
    unit_cap_memory(16 << 20);
    struct ptx_fatbin_choice choice;
    struct ptx_error error;
    ck_assert_ptr_null(ptx_image_load(container.bytes, container.size, 90, &choice, &error));
    ck_assert(choice.outcome == PTX_FATBIN_FAILED && error.status == PTX_MALFORMED);
    ASSERT_CONTAINS(error.text, damage[_i].message);
}
