/* The device code that a program has registered or loaded, and the names it knows its parts by. */
#ifndef HOSTWARP_RUNTIME_REGISTRY_H
#define HOSTWARP_RUNTIME_REGISTRY_H

#include "emu/device/module.h"

struct binary {
    struct emu_library *library;
    void *handle;
    struct emu_context *context; /* of a module of the driver API, the only one it works in */
    struct emu_resource resource;
    LIST_HEAD(, symbol) symbols;
    LIST_ENTRY(binary) link;
};

enum symbol_kind { SYMBOL_KERNEL, SYMBOL_VARIABLE, SYMBOL_MANAGED };

struct symbol {
    enum symbol_kind kind;
    /* A kernel's stub, a variable's twin, the pointer to a managed variable, or NULL. */
    const void *host;
    const char *name;
    size_t size; /* of a managed variable */
    struct binary *binary;
    void *handle;                     /* a kernel's, once asked for */
    const struct ptx_function *entry; /* a kernel's, once found */
    /* Another binary's symbol with the same `host`, as when two units instantiate one template. */
    struct symbol *shadowed;
    struct staged_launch *staged;     /* for the driver's oldest launches; from malloc */
    struct device_settings *settings; /* a kernel's, by device, once any is set; from malloc */
    LIST_ENTRY(symbol) link;
};

/* Both return NULL if memory has run out. The name must live as long as the binary. */
struct binary *binary_create(const void *image, size_t size);
struct symbol *binary_add(struct binary *binary, enum symbol_kind kind, const void *host,
                          const char *name);
/* May unlock. */
void binary_destroy(struct binary *binary);
/* Makes it that context's alone, to be destroyed with it. */
void binary_give_to(struct binary *binary, struct emu_context *context);
/* Its instance in a context. `wanted` names what for, in a message. May unlock. */
enum status binary_module(struct binary *binary, struct emu_context *context, const char *wanted,
                          struct emu_module **module);

/* By its host address or its handle. NULL if there is none. */
struct symbol *registry_find(const void *key);
/* What the program calls a kernel: its stub, or else a handle. */
enum status registry_name_kernel(const struct emu_kernel *kernel, void **function);
enum status symbol_handle(struct symbol *symbol, void **handle);

#endif
