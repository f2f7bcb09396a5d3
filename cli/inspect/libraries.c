/* The libraries that a file needs: which are the program's own, and whether we stand in for
 * NVIDIA's. */
#include "base/debug.h"
#include "base/x86/elf.h"
#include "cli/child.h"
#include "cli/inspect/survey.h"
#include "cli/layout.h"
#include "include/stand_in.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

/* Those that need a GPU or its driver. NVRTC and the other compiler libraries work as they are. */
static bool is_gpu_library(const char *soname)
{
    static const char *const stems[] = {
        "libcuda.so", "libcublas", "libcufft",     "libcurand",   "libcusparse", "libcusolver",
        "libcudnn",   "libcudss",  "libcutensor",  "libcufile",   "libcupti",    "libnccl",
        "libnpp",     "libnvjpeg", "libnvidia-ml", "libnvshmem_", "libnvcuvid",  "libnvinfer",
    };
    for (size_t i = 0; i < COUNT_OF(stems); i++) {
        if (text_starts_with(soname, stems[i]))
            return true;
    }
    return false;
}

/* In this mode the dynamic loader maps the libraries, lists them and exits, as for ldd. */
static bool ask_loader(const char *path, struct words *lines)
{
    char *file = realpath(path, NULL);
    char *search = text_format("LD_LIBRARY_PATH=%s", getenv("LD_LIBRARY_PATH") ?: "");
    bool listed =
        file && child_read_lines((char *[]){ELF_DYNAMIC_LOADER, file, NULL},
                                 (char *[]){"LD_TRACE_LOADED_OBJECTS=1", search, NULL}, lines);
    free(search);
    free(file);
    return listed;
}

/* "\tNAME => PATH (ADDRESS)", "\tNAME => not found", or "\tPATH (ADDRESS)". */
static void read_loader_line(const struct subject *subject, char *line, struct words *others)
{
    char *name = line + strspn(line, "\t"), *path = name, *arrow = strstr(line, " => ");
    if (arrow) {
        *arrow = '\0';
        path = arrow + strlen(" => ");
    }
    char *address = strrchr(path, '(');
    if (is_gpu_library(name) || text_starts_with(name, "libcudart.so"))
        return;
    if (strcmp(path, "not found") == 0) {
        subject_problem(subject, "needs %s, which the dynamic loader cannot find", name);
    } else if (address && address > path && strchr(path, '/')) {
        address[-1] = '\0';
        words_add(others, path);
    }
}

void survey_dependencies(const struct subject *subject, struct words *others)
{
    if (!elf_needed(&subject->file, 0))
        return;
    struct words lines = {0};
    bool listed = ask_loader(subject->path, &lines);
    for (size_t i = 0; i < lines.count; i++)
        read_loader_line(subject, lines.items[i], others);
    words_release(&lines);
    if (!listed)
        subject_problem(subject, "is refused by the dynamic loader; see what ldd says of it");
}

static bool map_stand_in(const char *soname, struct elf_file *file)
{
    const struct layout *layout = layout_find();
    for (size_t i = 0; layout && i < layout->stand_in_folders.count; i++) {
        char *path = text_format("%s/%s", layout->stand_in_folders.items[i], soname);
        struct elf_bytes bytes;
        bool found = elf_map(path, &bytes) && elf_open(file, bytes);
        free(path);
        if (found)
            return true;
        elf_unmap(bytes);
    }
    return false;
}

static bool implements(const struct elf_file *stand_in, const struct elf_symbols *symbols,
                       const char *name)
{
    for (size_t i = 0; i < symbols->count; i++) {
        if (symbols->items[i].st_shndx != SHN_UNDEF &&
            strcmp(elf_symbol_name(symbols, &symbols->items[i]), name) == 0)
            return symbols->items[i].st_value - elf_section_address(stand_in, MISSING_SECTION) >=
                   elf_section(stand_in, MISSING_SECTION).size;
    }
    return false;
}

/* The driver's symbols have no versions to tell where they come from. */
static bool is_import_from(const struct elf_file *file, size_t index, const char *name,
                           const char *soname)
{
    if (text_starts_with(soname, "libcuda.so"))
        return text_starts_with(name, "cu") && name[2] >= 'A' && name[2] <= 'Z';
    return strcmp(elf_needed_for(file, index), soname) == 0;
}

static void survey_gpu_library(const struct subject *subject, const char *soname)
{
    struct elf_file stand_in = {0};
    bool present = map_stand_in(soname, &stand_in);
    if (!present)
        subject_gap(subject, GAP_CALL, "needs %s, for which hostwarp has no stand-in", soname);
    struct elf_symbols ours =
        present ? elf_symbols(&stand_in, SHT_DYNSYM) : (struct elf_symbols){0};
    struct elf_symbols imports = elf_symbols(&subject->file, SHT_DYNSYM);
    for (size_t i = 0; i < imports.count; i++) {
        const char *name = elf_symbol_name(&imports, &imports.items[i]);
        if (imports.items[i].st_shndx != SHN_UNDEF ||
            !is_import_from(&subject->file, i, name, soname))
            continue;
        json_add_once(json_member(subject->findings, "calls"), name);
        if (implements(&stand_in, &ours, name))
            continue;
        if (present)
            subject_lacks_call(subject, name);
        else
            json_add_once(json_member(subject->findings, "unsupported_calls"), name);
    }
    if (present)
        elf_unmap(stand_in.bytes);
}

bool survey_gpu_libraries(const struct subject *subject)
{
    cJSON *list = cJSON_AddArrayToObject(subject->findings, "gpu_libraries");
    const char *soname = NULL;
    for (size_t i = 0; (soname = elf_needed(&subject->file, i)); i++) {
        if (is_gpu_library(soname)) {
            json_add_once(list, soname);
            survey_gpu_library(subject, soname);
        }
    }
    return list->child;
}
