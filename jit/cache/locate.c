#include "jit/cache/locate.h"

#include "base/debug.h"
#include "base/elf_file.h"
#include "jit/cache/request.h"

#include <dlfcn.h>
#include <limits.h>
#include <link.h>
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#define XXH_INLINE_ALL
#include <xxhash.h>

static pthread_once_t located = PTHREAD_ONCE_INIT;
static char own_folder[PATH_MAX], compiler_path[PATH_MAX];
static uint64_t own_build, compiler_build;

/* A hash of the build id among ELF notes, or 0. */
static uint64_t hash_build_id(struct elf_bytes notes)
{
    Elf64_Nhdr note;
    for (size_t at = 0; at + sizeof note <= notes.size;) {
        memcpy(&note, notes.data + at, sizeof note);
        size_t id = at + sizeof note + (note.n_namesz + 3ULL) / 4 * 4;
        at = id + (note.n_descsz + 3ULL) / 4 * 4;
        if (note.n_type == NT_GNU_BUILD_ID && at <= notes.size)
            return XXH3_64bits(notes.data + id, note.n_descsz);
    }
    return 0;
}

static uint64_t build_of_file(const char *path)
{
    struct elf_bytes bytes;
    struct elf_file file;
    if (!elf_map(path, &bytes))
        return 0;
    uint64_t build =
        elf_open(&file, bytes) ? hash_build_id(elf_section(&file, ".note.gnu.build-id")) : 0;
    elf_unmap(bytes);
    return build;
}

/* Of the loaded object that holds an address. Its file may have been replaced since. */
static uint64_t build_in_memory(const void *address)
{
    Dl_info info;
    struct link_map *map;
    if (!dladdr1(address, &info, (void **)&map, RTLD_DL_LINKMAP))
        return 0;
    const Elf64_Ehdr *header = info.dli_fbase;
    const Elf64_Phdr *segments = (const Elf64_Phdr *)((const char *)header + header->e_phoff);
    uint64_t build = 0;
    for (unsigned i = 0; i < header->e_phnum && !build; i++)
        if (segments[i].p_type == PT_NOTE)
            build = hash_build_id((struct elf_bytes){
                (const uint8_t *)(map->l_addr + segments[i].p_vaddr), segments[i].p_memsz});
    return build;
}

/* The dynamic linker's origin stays right after a relative LD_PRELOAD and a chdir. */
static bool find_own_folder(void)
{
    Dl_info info;
    struct link_map *map;
    char path[2 * PATH_MAX] = "/proc/self/exe";
    if (!dladdr1(own_folder, &info, (void **)&map, RTLD_DL_LINKMAP))
        return false;
    if (*map->l_name) {
        if (dlinfo(map, RTLD_DI_ORIGIN, path) != 0)
            return false;
        snprintf(strchr(path, 0), PATH_MAX, "/%s", basename(map->l_name));
    }
    /* A library whose file is gone still has its folder. */
    if (!realpath(path, own_folder))
        snprintf(own_folder, sizeof own_folder, "%.*s", PATH_MAX - 1, path);
    *strrchr(own_folder, '/') = 0;
    return true;
}

static void locate(void)
{
    /* As installed, then in a build tree. */
    static const char *const places[] = {"hostwarp", ".", "../jit/llvm", "../../jit/llvm"};
    own_build = build_in_memory(own_folder);
    bool has_folder = find_own_folder();
    for (size_t i = 0; has_folder && i < COUNT_OF(places); i++) {
        if (snprintf(compiler_path, PATH_MAX, "%s/%s/" JIT_COMPILER_NAME, own_folder, places[i]) <
                PATH_MAX &&
            access(compiler_path, F_OK) == 0) {
            compiler_build = build_of_file(compiler_path);
            return;
        }
    }
    *compiler_path = 0;
}

uint64_t jit_own_build(void)
{
    pthread_once(&located, locate);
    return own_build;
}

uint64_t jit_compiler_build(void)
{
    pthread_once(&located, locate);
    return compiler_build;
}

const char *jit_compiler_path(struct ptx_error *error)
{
    pthread_once(&located, locate);
    if (*compiler_path)
        return compiler_path;
    ptx_error_set(error, PTX_UNSUPPORTED,
                  "the installation is incomplete: there is no %.400s/hostwarp/" JIT_COMPILER_NAME,
                  own_folder);
    return NULL;
}
