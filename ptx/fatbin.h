/* Fat binaries, as nvcc writes them: finding and unpacking their PTX.
 *
 * A wrapper, which a program passes to __cudaRegisterFatBinary, points to containers. A container
 * holds entries, each the PTX or the machine code of one unit for one target. */
#ifndef HOSTWARP_PTX_FATBIN_H
#define HOSTWARP_PTX_FATBIN_H

#include "ptx/module.h"

#define PTX_FATBIN_WRAPPER_MAGIC 0x466243b1U
#define PTX_FATBIN_CONTAINER_MAGIC 0xba55ed50U
/* For a container in the program's memory, whose header has to be trusted. */
#define PTX_FATBIN_UNBOUNDED SIZE_MAX

struct ptx_fatbin_wrapper {
    uint32_t magic, version;
    const void *container;
    const void *const *units; /* version 2 (-rdc): the containers to link, ended by NULL */
};

enum ptx_fatbin_kind { PTX_FATBIN_PTX = 1, PTX_FATBIN_SASS = 2 }; /* there are others, as for LTO */
enum ptx_fatbin_packing { PTX_FATBIN_PLAIN, PTX_FATBIN_LZ4, PTX_FATBIN_ZSTD };

struct ptx_fatbin_entry {
    enum ptx_fatbin_kind kind;
    enum ptx_fatbin_packing packing;
    uint32_t target; /* 90 for sm_90 */
    char suffix[2];  /* "a" for sm_90a, "f" for sm_100f, or "" */
    const uint8_t *payload;
    size_t size;
    uint64_t unpacked_size; /* as claimed */
};

struct ptx_fatbin_cursor {
    const uint8_t *next, *end; /* `end` is the container's: in an ELF section, another may follow */
};

/* Starts on the entries of the container in the `size` bytes at `container`. */
bool ptx_fatbin_open(struct ptx_fatbin_cursor *cursor, const void *container, size_t size,
                     struct ptx_error *error);
/* False at the end, with error->status PTX_OK, and at a damaged entry. */
bool ptx_fatbin_next(struct ptx_fatbin_cursor *cursor, struct ptx_fatbin_entry *entry,
                     struct ptx_error *error);
/* The text of a PTX entry, ended by a zero, from malloc. */
char *ptx_fatbin_unpack(const struct ptx_fatbin_entry *entry, size_t *length,
                        struct ptx_error *error);

/* A container, from malloc, whose one entry is this plain one. */
void *ptx_fatbin_wrap(const struct ptx_fatbin_entry *entry, size_t *size);
/* Whether a card of this compute capability takes PTX for the target with this suffix, or 0. */
bool ptx_card_takes(uint32_t capability, uint32_t target, char suffix);
/* Whether the entry is machine code that such a card runs. */
bool ptx_card_runs(uint32_t capability, const struct ptx_fatbin_entry *entry);

enum ptx_fatbin_outcome {
    PTX_FATBIN_LOADED,
    /* The module is loaded, but from PTX for `target`, which a card of this capability refuses,
     * and there is no machine code for that card either. */
    PTX_FATBIN_NEWER_TARGET,
    /* No module. `target` is that of the machine code nearest to the capability, or 0 if none. */
    PTX_FATBIN_NO_PTX,
    /* No module, for the reason in the error. */
    PTX_FATBIN_FAILED,
};

struct ptx_fatbin_choice {
    enum ptx_fatbin_outcome outcome;
    uint32_t target;
    char suffix[2];
    /* If the card would run machine code that was made from other PTX than we have, and so with
     * another __CUDA_ARCH__, this is the target of that PTX. Otherwise it is 0. */
    uint32_t card_target;
    char card_suffix[2];
    bool is_text; /* the image was PTX itself, which ptxas has not seen */
};

/* Whether the card's machine code was made with another __CUDA_ARCH__, or for sm_90a or its like.
 * That of a family, such as sm_120f, is as good as the plain target's. */
static inline bool ptx_choice_has_other_source(const struct ptx_fatbin_choice *choice)
{
    return choice->card_target &&
           (choice->card_target != choice->target || choice->card_suffix[0] != 'f');
}

/* The containers of one module. `sizes` is NULL if all are unbounded. */
struct ptx_fatbin_units {
    const void *const *containers;
    const size_t *sizes;
    uint32_t count;
};

/* Those of a wrapper in the program's memory. It has none if its version is unknown. */
struct ptx_fatbin_units ptx_fatbin_units_of(const struct ptx_fatbin_wrapper *wrapper);
/* What ptx_fatbin_load would choose, from little more than the headers. */
struct ptx_fatbin_choice ptx_fatbin_foresee(const struct ptx_fatbin_units *units,
                                            uint32_t capability);

/* Parses and links the PTX that suits a compute capability (90 for 9.0) best: the one that the
 * card's machine code was made from, or the newest that the card takes, or else the oldest. Units
 * without PTX are left out, and so is NVIDIA's device runtime. If no unit has PTX, a cubin that
 * carries its own serves. `sizes` is NULL if all are unbounded. Returns NULL if there is no module,
 * and sets the error if that is PTX_FATBIN_FAILED. */
struct ptx_module *ptx_fatbin_load(const void *const *containers, const size_t *sizes,
                                   uint32_t count, uint32_t capability,
                                   struct ptx_fatbin_choice *choice, struct ptx_error *error);
/* The same for whatever a program hands to the API: a wrapper, a container, a cubin (see
 * ptx/cubin.h), or PTX text that ends with a zero. `size` may be PTX_FATBIN_UNBOUNDED; a wrapper is
 * followed only then. */
struct ptx_module *ptx_image_load(const void *image, size_t size, uint32_t capability,
                                  struct ptx_fatbin_choice *choice, struct ptx_error *error);

#endif
