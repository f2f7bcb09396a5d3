/* Turns the text of a lane program into an ELF object. */
#ifndef HOSTWARP_JIT_LLVM_COMPILE_H
#define HOSTWARP_JIT_LLVM_COMPILE_H

#include "jit/cache/request.h"

/* Sets the bytes and the size of `object`. Its undefined symbols are those of jit/symbols.h. */
bool llvm_compile(const struct jit_request *request, const char *text, struct jit_object *object,
                  struct ptx_error *error);

#endif
