/* An image holds, in this order: code, a stub for each symbol, constants and, from a new page on,
 * writable data. A call goes through a stub because a routine may lie further away than a call
 * reaches. The address in a stub also serves as its symbol's GOT entry. */
#include "jit/cache/loader.h"

#include "base/x86/elf.h"
#include "base/x86/jump.h"
#include "jit/abi.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>

enum { PAGE_BYTES = 4096, MAX_IMAGE_BYTES = 1 << 30 };

enum segment { SEGMENT_NONE, SEGMENT_CODE, SEGMENT_CONSTANTS, SEGMENT_DATA };

struct loader {
    struct jit_image *image;
    struct elf_file file;
    struct elf_symbols symbols;
    size_t stubs_offset, data_offset;
    struct ptx_error *error;
};

static bool damaged(struct loader *loader, const char *what)
{
    return ptx_error_set(loader->error, PTX_MALFORMED, "the compiled object has a bad %s", what);
}

static bool refused(struct loader *loader)
{
    return ptx_error_set(loader->error, errno == ENOMEM ? PTX_NO_MEMORY : PTX_UNSUPPORTED,
                         "cannot map compiled code: %s", strerror(errno));
}

static enum segment segment_of(const struct loader *loader, size_t index)
{
    if (index >= loader->file.section_count)
        return SEGMENT_NONE;
    const Elf64_Shdr *section = &loader->file.sections[index];
    if (!(section->sh_flags & SHF_ALLOC) || elf_is_unwind_table(section))
        return SEGMENT_NONE;
    if (section->sh_flags & SHF_EXECINSTR)
        return SEGMENT_CODE;
    return section->sh_flags & SHF_WRITE ? SEGMENT_DATA : SEGMENT_CONSTANTS;
}

static bool lies_in_file(const struct loader *loader, const Elf64_Shdr *section)
{
    size_t size = loader->file.bytes.size;
    return section->sh_offset <= size && section->sh_size <= size - section->sh_offset;
}

static size_t reserve(struct loader *loader, size_t size, size_t align)
{
    size_t offset = (loader->image->size + align - 1) & -align;
    loader->image->size = offset + size;
    return offset;
}

static bool place_sections(struct loader *loader, enum segment segment)
{
    for (size_t i = 0; i < loader->file.section_count; i++) {
        const Elf64_Shdr *section = &loader->file.sections[i];
        if (segment_of(loader, i) != segment)
            continue;
        size_t align = section->sh_addralign ? section->sh_addralign : 1;
        if (align > PAGE_BYTES || (align & (align - 1)) || section->sh_size > MAX_IMAGE_BYTES ||
            loader->image->size > MAX_IMAGE_BYTES || section->sh_flags & SHF_TLS ||
            (section->sh_type != SHT_NOBITS && !lies_in_file(loader, section)))
            return damaged(loader, "section");
        loader->image->offsets[i] = reserve(loader, section->sh_size, align);
    }
    return true;
}

static bool lay_out(struct loader *loader)
{
    if (!place_sections(loader, SEGMENT_CODE))
        return false;
    loader->image->text_size = loader->image->size;
    loader->stubs_offset =
        reserve(loader, loader->symbols.count * sizeof(struct jump_stub), sizeof(struct jump_stub));
    if (!place_sections(loader, SEGMENT_CONSTANTS))
        return false;
    loader->data_offset = reserve(loader, 0, PAGE_BYTES);
    return place_sections(loader, SEGMENT_DATA);
}

static bool map_sections(struct loader *loader)
{
    struct jit_image *image = loader->image;
    void *base =
        mmap(NULL, image->size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    if (base == MAP_FAILED)
        return refused(loader);
    image->base = base;
    for (size_t i = 0; i < loader->file.section_count; i++) {
        const Elf64_Shdr *section = &loader->file.sections[i];
        if (segment_of(loader, i) && section->sh_type != SHT_NOBITS)
            memcpy(image->base + loader->image->offsets[i],
                   loader->file.bytes.data + section->sh_offset, section->sh_size);
    }
    return true;
}

static struct jump_stub *stub_of(const struct loader *loader, size_t symbol)
{
    return (struct jump_stub *)(loader->image->base + loader->stubs_offset) + symbol;
}

static bool bind_symbols(struct loader *loader, jit_resolver *resolve, const void *context)
{
    for (size_t i = 1; i < loader->symbols.count; i++) {
        const Elf64_Sym *symbol = &loader->symbols.items[i];
        const char *name = elf_symbol_name(&loader->symbols, symbol);
        size_t section = symbol->st_shndx;
        struct jump_stub stub = jump_stub_to(0);
        if (segment_of(loader, section))
            stub.address =
                (uintptr_t)loader->image->base + loader->image->offsets[section] + symbol->st_value;
        else if (section == SHN_UNDEF && strcmp(name, "_GLOBAL_OFFSET_TABLE_") != 0 &&
                 !(stub.address = resolve(context, name)))
            return ptx_error_set(loader->error, PTX_UNSUPPORTED,
                                 "compiled code calls %.200s, which is not a routine", name);
        *stub_of(loader, i) = stub;
        if (segment_of(loader, section) == SEGMENT_CODE && strcmp(name, JIT_ENTRY_SYMBOL) == 0 &&
            symbol->st_value < loader->file.sections[section].sh_size)
            loader->image->entry = stub.address;
    }
    return loader->image->entry || damaged(loader, "entry point");
}

static bool apply(struct loader *loader, size_t section, const Elf64_Rela *relocation)
{
    size_t symbol = ELF64_R_SYM(relocation->r_info);
    uint32_t type = ELF64_R_TYPE(relocation->r_info);
    struct elf_relocation how = elf_relocation_of(type);
    size_t width = how.bytes;
    size_t size = loader->file.sections[section].sh_size;
    if (symbol >= loader->symbols.count || size < width || relocation->r_offset > size - width ||
        !stub_of(loader, symbol)->address)
        return damaged(loader, "relocation");
    const struct jump_stub *stub = stub_of(loader, symbol);
    uint8_t *place = loader->image->base + loader->image->offsets[section] + relocation->r_offset;
    bool is_outside = loader->symbols.items[symbol].st_shndx == SHN_UNDEF;
    uint64_t value;
    switch (how.kind) {
    case ELF_ADDRESS:
        value = stub->address;
        break;
    case ELF_DISTANCE:
        value = (is_outside ? (uintptr_t)stub : stub->address) - (uintptr_t)place;
        break;
    case ELF_DISTANCE_TO_GOT:
        value = (uintptr_t)&stub->address - (uintptr_t)place;
        break;
    default:
        return ptx_error_set(loader->error, PTX_UNSUPPORTED,
                             "the compiled object has a relocation of type %u", type);
    }
    value += (uint64_t)relocation->r_addend;
    if (width == 4 && (int64_t)value != (int32_t)value)
        return damaged(loader, "relocation");
    memcpy(place, &value, width);
    return true;
}

static bool relocate(struct loader *loader)
{
    for (size_t i = 0; i < loader->file.section_count; i++) {
        const Elf64_Shdr *section = &loader->file.sections[i];
        if (section->sh_type != SHT_RELA || !segment_of(loader, section->sh_info))
            continue;
        if (!lies_in_file(loader, section))
            return damaged(loader, "section");
        for (size_t n = 0; n < section->sh_size / sizeof(Elf64_Rela); n++) {
            Elf64_Rela relocation;
            memcpy(&relocation,
                   loader->file.bytes.data + section->sh_offset + n * sizeof relocation,
                   sizeof relocation);
            if (!apply(loader, section->sh_info, &relocation))
                return false;
        }
    }
    return true;
}

static bool protect(struct loader *loader)
{
    return mprotect(loader->image->base, loader->data_offset, PROT_READ | PROT_EXEC) == 0 ||
           refused(loader);
}

bool jit_image_load(struct jit_image *image, struct elf_bytes object, jit_resolver *resolve,
                    const void *context, struct ptx_error *error)
{
    struct loader loader = {.image = image, .error = error};
    *image = (struct jit_image){0};
    if (!elf_open(&loader.file, object) || loader.file.header->e_type != ET_REL ||
        loader.file.header->e_machine != ELF_MACHINE)
        return damaged(&loader, "header");
    loader.symbols = elf_symbols(&loader.file, SHT_SYMTAB);
    if (loader.symbols.count == 0)
        return damaged(&loader, "symbol table");
    image->offsets = calloc(loader.file.section_count, sizeof *image->offsets);
    if (!image->offsets)
        return refused(&loader);
    bool loaded = lay_out(&loader) && map_sections(&loader) &&
                  bind_symbols(&loader, resolve, context) && relocate(&loader) && protect(&loader);
    if (!loaded)
        jit_image_release(image);
    return loaded;
}

void jit_image_release(struct jit_image *image)
{
    if (image->base)
        munmap(image->base, image->size);
    free(image->offsets);
    *image = (struct jit_image){0};
}
