/* An ELF file, read as a program and loaded as a compiled kernel. Its code is never run. */
#include "jit/cache/loader.h"

#include <assert.h>
#include <string.h>

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

static void check_inside(struct elf_bytes file, const void *part, size_t size)
{
    size_t offset = (uintptr_t)part - (uintptr_t)file.data;
    assert(size == 0 || (offset <= file.size && size <= file.size - offset));
}

static void read_symbols(const struct elf_file *file, uint32_t type)
{
    struct elf_symbols symbols = elf_symbols(file, type);
    for (size_t i = 0; i < symbols.count; i++) {
        const char *name = elf_symbol_name(&symbols, &symbols.items[i]);
        check_inside(file->bytes, name, strlen(name));
        if (type == SHT_DYNSYM && (name = elf_needed_for(file, i)))
            check_inside(file->bytes, name, strlen(name));
    }
}

static void follow_pointers(const struct elf_file *file, const char *section)
{
    Elf64_Addr start = elf_section_address(file, section);
    for (size_t at = 0; at < elf_section(file, section).size && at < 256; at += sizeof start) {
        struct elf_bytes target = elf_follow(file, start + at);
        check_inside(file->bytes, target.data, target.size);
    }
}

static uintptr_t resolve(const void *context, const char *name)
{
    (void)context;
    return name[0] == 'm' ? (uintptr_t)memcpy : 0;
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    struct elf_bytes bytes = {data, size};
    struct elf_file file;
    if (elf_open(&file, bytes)) {
        struct elf_bytes section = elf_section(&file, ".nv_fatbin");
        check_inside(bytes, section.data, section.size);
        read_symbols(&file, SHT_SYMTAB);
        read_symbols(&file, SHT_DYNSYM);
        follow_pointers(&file, ".data");
        follow_pointers(&file, ".init_array");
        const char *name = elf_soname(&file);
        if (name)
            check_inside(bytes, name, strlen(name));
        for (size_t i = 0; (name = elf_needed(&file, i)); i++)
            check_inside(bytes, name, strlen(name));
    }
    struct jit_image image;
    struct ptx_error error;
    if (jit_image_load(&image, bytes, resolve, NULL, &error))
        assert(image.entry - (uintptr_t)image.base < image.text_size);
    jit_image_release(&image);
    return 0;
}
