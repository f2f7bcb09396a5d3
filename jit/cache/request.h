/* What passes between a program and hostwarp-compiler, the process in which LLVM runs.
 *
 * The compiler reads requests from its standard input until that ends. It stores each object in the
 * cache, and then writes a reply to its standard output. So it loses nothing if the program ends
 * first, and nothing of LLVM's is ever in the program: no library, no thread, no crash. */
#ifndef HOSTWARP_JIT_CACHE_REQUEST_H
#define HOSTWARP_JIT_CACHE_REQUEST_H

#include "jit/cache/disk.h"
#include "jit/target.h"

#define JIT_COMPILER_NAME "hostwarp-compiler"
/* With this argument it gets what a program has left undone, and nobody waits for replies. */
#define JIT_UNATTENDED "--unattended"

/* The cache's folder is open as this descriptor, if there is one. */
enum { JIT_FOLDER_DESCRIPTOR = 3 };

/* The lane IR's text follows it. */
struct jit_request {
    uint64_t compiler_build; /* of the compiler that is meant; see jit/cache/locate.h */
    uint64_t text_size;
    struct jit_key key;
    uint64_t cache_limit; /* in bytes; 0 stores nothing */
    struct jit_facts facts;
    struct jit_target target;
    uint64_t debug; /* the bits of debug_flags() that hold for this kernel */
    bool resumable; /* the entry point is to be a jit_resume */
};

/* The object's bytes follow it. If there are none, `error` says why. */
struct jit_reply {
    uint64_t size;
    struct ptx_error error;
};

#endif
