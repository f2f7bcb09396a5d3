/* Device code. A library is an image that is parsed on first use; a module is a library's instance
 * in one context, with its own variables; a kernel is an entry of a module. */
#ifndef HOSTWARP_EMU_DEVICE_MODULE_H
#define HOSTWARP_EMU_DEVICE_MODULE_H

#include "emu/memory/memory.h"
#include "jit/kernel.h"

struct emu_library {
    unsigned references;
    const void *image;
    size_t image_size;
    bool is_wrapper; /* as a compiler's constructors register, so the image stays */
    bool parsing, unloaded, managed_ready;
    enum status failure;          /* why it cannot be parsed, once that is known */
    bool card_refuses;            /* a real card would have no code to run either */
    struct ptx_error *error;      /* if its creator wants to know what is wrong with the PTX */
    const struct ptx_module *ptx; /* once parsed */
    struct jit_module *jit;
    uint8_t *registers;    /* by function index, as a cubin says; or zeros */
    bool has_older_cubin;  /* that one is not for the card, but for the target of the PTX */
    bool has_other_target; /* the card would run code for another target than this PTX's */
    void *watch;           /* the observer's */
    uint64_t function_base;
    struct emu_allocation **managed; /* by variable index; all contexts share them */
    LIST_HEAD(, emu_module) modules;
    LIST_ENTRY(emu_library) link; /* until it is unloaded */
};

struct emu_module {
    unsigned references;
    struct emu_library *library;
    struct emu_context *context;
    uint64_t *variables;                 /* addresses, by variable index */
    struct emu_allocation **allocations; /* of the global ones, by variable index */
    struct emu_allocation *constants;    /* or NULL */
    struct emu_kernel **kernels;         /* by function index, once asked for */
    bool unloaded;
    LIST_ENTRY(emu_module) link;
    struct emu_resource resource;
};

/* What a program may set. */
struct emu_kernel_settings {
    uint32_t max_dynamic_shared, cluster_dim[3];
    int carveout, cluster_policy;
    bool large_clusters;
};

/* Lives as long as its module. */
struct emu_kernel {
    struct emu_module *module;
    const struct ptx_function *entry;
    const struct ptx_kernel *ptx;
    bool failure_reported;
    uint64_t brief_blocks; /* going by its last launch, how many blocks are not worth a wake-up */
    uint64_t block_time;   /* and how many nanoseconds a block took, or 0 before the first */
    _Atomic uint32_t block_ticks; /* see emu/exec/balance.h */
    uint32_t registers;           /* a thread's, or 0 if the binary does not say */
    uint32_t fitting_threads;     /* the most that its registers allow a block; see registers.h */
    bool more_may_fit;            /* so far, that number is for an older card */
    struct emu_kernel_settings settings;
    uint32_t own_settings; /* a bit for each enum cudaFuncAttribute that was set in this context */
    bool is_owner_known, is_users; /* see emu/tools/own.h */
};

/* `image` is whatever ptx_image_load takes. It must stay readable until the library has been parsed
 * or unloaded. Needs no emu_init. NULL if memory has run out. */
struct emu_library *emu_library_create(const void *image, size_t size);
/* The card that suits the libraries that the program has registered so far. If `tells`, the user
 * hears of any but the default one. */
void emu_libraries_choose_card(struct emu_card *card, bool tells);
/* Whether most of those in files with this text in their paths have PTX that is the card's own. */
bool emu_libraries_suit(const char *part_of_path, const struct emu_card *card);
/* Says once why an image cannot be used, naming `wanted` as what was asked of it. May unlock. */
enum status emu_library_parse(struct emu_library *library, const char *wanted);
/* Whether this process has been refused code that a card would have loaded. */
extern _Atomic bool emu_lacked_code;
/* Drops the creator's reference and unloads the modules. Queued kernels still run. May unlock. */
void emu_library_unload(struct emu_library *library);
void emu_library_retain(struct emu_library *library);
void emu_library_release(struct emu_library *library);

/* The instance of a parsed library in a context, which is made on first use. */
enum status emu_module_get(struct emu_library *library, struct emu_context *context,
                           struct emu_module **result);
/* Takes it from its library and its context. Queued kernels still run. */
void emu_module_unload(struct emu_module *module);
void emu_module_retain(struct emu_module *module);
void emu_module_release(struct emu_module *module);

/* ST_NOT_FOUND if the module has no global or constant variable of that name. */
enum status emu_module_variable(const struct emu_module *module, const char *name, void **address,
                                size_t *size);
/* Parses the kernel's body on first use. A gap there fails this kernel alone, with one message. */
enum status emu_module_kernel(struct emu_module *module, const struct ptx_function *entry,
                              struct emu_kernel **result);
/* The same, for a kernel's address as device code sees it. */
enum status emu_module_kernel_at(struct emu_module *module, uint64_t address,
                                 struct emu_kernel **kernel);
struct emu_kernel_settings emu_kernel_defaults(const struct emu_kernel *kernel);
/* Prints why a kernel cannot run, unless that has been said, and returns the status for it. */
enum status emu_kernel_failure(struct emu_kernel *kernel, const struct ptx_error *error);

#endif
