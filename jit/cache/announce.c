#include "jit/cache/announce.h"

#include "base/debug.h"
#include "base/demangle.h"
#include "jit/abi.h"

#include <errno.h>
#include <fcntl.h>
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

/* ---- gdb: "JIT Compilation Interface" in its manual ---- */

struct jit_announcement {
    struct jit_announcement *next, *previous;
    const uint8_t *object;
    uint64_t size;
    _Alignas(8) uint8_t copy[];
};

enum action { ACTION_REGISTER = 1, ACTION_UNREGISTER };

/* gdb finds these two by name in the symbol table. They stay local, beside any other JIT's. */
static volatile struct {
    uint32_t version, action;
    struct jit_announcement *relevant, *first;
} descriptor __asm__("__jit_debug_descriptor") = {.version = 1};

static void tell_debugger(void) __asm__("__jit_debug_register_code");

__attribute__((noinline, used)) static void tell_debugger(void)
{
    __asm__ volatile("" ::: "memory");
}

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static bool has_debugger, has_perf;

static void read_start(const char *path, char *text, size_t size)
{
    int file = open(path, O_RDONLY | O_CLOEXEC);
    ssize_t length = file < 0 ? 0 : read(file, text, size - 1);
    text[length > 0 ? length : 0] = '\0';
    if (file >= 0)
        close(file);
}

/* Not any tracer will do: strace should see the program as it is. */
static void look_for_tools(void)
{
    static const char field[] = "TracerPid:";
    char text[512];
    char path[64];
    int saved_errno = errno;
    read_start("/proc/self/status", text, sizeof text);
    const char *found = strstr(text, field);
    long tracer = found ? strtol(found + strlen(field), NULL, 10) : 0;
    if (tracer) {
        (void)snprintf(path, sizeof path, "/proc/%ld/comm", tracer);
        read_start(path, text, sizeof text);
    }
    has_debugger = debug_enabled(DEBUG_GDB) || (tracer && strstr(text, "gdb"));
    /* perf sets this for the command that it runs. */
    has_perf = debug_enabled(DEBUG_PERF) || getenv("PERF_BUILDID_DIR");
    errno = saved_errno;
}

bool jit_debugger_is_present(void)
{
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, look_for_tools);
    return has_debugger;
}

/* gdb gets the object with its sections' addresses filled in, and relocates the DWARF itself. */
static struct jit_announcement *announce_to_gdb(const struct jit_image *image,
                                                const struct elf_file *file)
{
    struct jit_announcement *entry = malloc(sizeof *entry + file->bytes.size);
    if (!entry)
        return NULL;
    *entry = (struct jit_announcement){.object = entry->copy, .size = file->bytes.size};
    memcpy(entry->copy, file->bytes.data, file->bytes.size);
    Elf64_Shdr *sections = (Elf64_Shdr *)(entry->copy + file->header->e_shoff);
    for (size_t i = 0; i < file->section_count; i++)
        if (sections[i].sh_flags & SHF_ALLOC)
            sections[i].sh_addr = (uintptr_t)image->base + image->offsets[i];
    pthread_mutex_lock(&lock);
    if ((entry->next = descriptor.first))
        entry->next->previous = entry;
    descriptor.first = descriptor.relevant = entry;
    descriptor.action = ACTION_REGISTER;
    tell_debugger();
    pthread_mutex_unlock(&lock);
    return entry;
}

void jit_withdraw(struct jit_announcement *announcement)
{
    if (!announcement)
        return;
    pthread_mutex_lock(&lock);
    if (announcement->next)
        announcement->next->previous = announcement->previous;
    if (announcement->previous)
        announcement->previous->next = announcement->next;
    else
        descriptor.first = announcement->next;
    descriptor.relevant = announcement;
    descriptor.action = ACTION_UNREGISTER;
    tell_debugger();
    pthread_mutex_unlock(&lock);
    free(announcement);
}

/* ---- perf: Documentation/jit-interface.txt in its source ---- */

/* perf dictates the path, which lies where anyone could have put a link or a file first. */
static int open_perf_map(void)
{
    char path[64];
    struct stat status;
    (void)snprintf(path, sizeof path, "/tmp/perf-%d.map", getpid());
    int file =
        open(path, O_WRONLY | O_APPEND | O_CREAT | O_NOFOLLOW | O_NONBLOCK | O_CLOEXEC, 0600);
    if (file >= 0 && fstat(file, &status) == 0 && S_ISREG(status.st_mode) &&
        status.st_uid == geteuid())
        return file;
    hw_message("perf will not name a kernel, since %s is not ours to write", path);
    if (file >= 0)
        close(file);
    return -1;
}

static void announce_to_perf(const struct jit_image *image, const struct elf_file *file,
                             const char *kernel)
{
    int map = open_perf_map();
    if (map < 0)
        return;
    struct elf_symbols symbols = elf_symbols(file, SHT_SYMTAB);
    for (const Elf64_Sym *item = symbols.items; item < symbols.items + symbols.count; item++) {
        if (!elf_defines_function(item) || item->st_shndx >= file->section_count)
            continue;
        const char *name = elf_symbol_name(&symbols, item);
        size_t prefix = strlen(JIT_FUNCTION_PREFIX);
        name = strncmp(name, JIT_FUNCTION_PREFIX, prefix) == 0 ? name + prefix : kernel;
        char *readable = demangle(name);
        dprintf(map, "%lx %lx %s\n",
                (uintptr_t)image->base + image->offsets[item->st_shndx] + item->st_value,
                item->st_size, readable ? readable : name);
        free(readable);
    }
    close(map);
}

struct jit_announcement *jit_announce(const struct jit_image *image, struct elf_bytes object,
                                      const char *kernel)
{
    struct elf_file file;
    if (!elf_open(&file, object))
        return NULL;
    bool is_debugged = jit_debugger_is_present();
    if (has_perf)
        announce_to_perf(image, &file, kernel);
    return is_debugged ? announce_to_gdb(image, &file) : NULL;
}
