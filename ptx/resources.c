#include "ptx/resources.h"

#include "ptx/cubin.h"

#include <stdlib.h>
#include <string.h>

/* The section .nv.info is a row of these. In the sized format, `value` bytes follow. */
struct attribute {
    uint8_t format, kind;
    uint16_t value;
};
enum { FORMAT_SIZED = 4, KIND_REGISTERS = 0x2f, MOST_REGISTERS = 255 };

static bool visit_cubin(const struct elf_file *file, ptx_registers_visitor *visit, void *context)
{
    struct elf_bytes info = elf_section(file, ".nv.info");
    struct elf_symbols symbols = elf_symbols(file, SHT_SYMTAB);
    struct attribute attribute;
    struct {
        uint32_t symbol, count;
    } registers;
    bool found = false;
    for (size_t at = 0; at + sizeof attribute + sizeof registers <= info.size;) {
        memcpy(&attribute, info.data + at, sizeof attribute);
        memcpy(&registers, info.data + at + sizeof attribute, sizeof registers);
        at += sizeof attribute + (attribute.format == FORMAT_SIZED ? attribute.value : 0);
        if (attribute.format != FORMAT_SIZED || attribute.kind != KIND_REGISTERS ||
            registers.symbol >= symbols.count || registers.count > MOST_REGISTERS)
            continue;
        visit(elf_symbol_name(&symbols, &symbols.items[registers.symbol]), registers.count,
              context);
        found = true;
    }
    return found;
}

static struct ptx_fatbin_entry best_cubin(const void *container, size_t size, uint32_t capability)
{
    struct ptx_fatbin_entry best = {0};
    struct ptx_fatbin_cursor cursor;
    struct ptx_error error;
    if (!ptx_fatbin_open(&cursor, container, size, &error))
        return best;
    for (struct ptx_fatbin_entry entry; ptx_fatbin_next(&cursor, &entry, &error);)
        if (ptx_card_runs(capability, &entry) && entry.target > best.target)
            best = entry;
    return best;
}

bool ptx_image_registers(const void *image, size_t size, uint32_t capability,
                         ptx_registers_visitor *visit, void *context)
{
    uint32_t magic = 0;
    memcpy(&magic, image, strnlen(image, size < sizeof magic ? size : sizeof magic));
    struct ptx_fatbin_entry cubin = {0};
    if (magic == PTX_FATBIN_WRAPPER_MAGIC) {
        cubin = best_cubin(((const struct ptx_fatbin_wrapper *)image)->container, size, capability);
    } else if (magic == PTX_FATBIN_CONTAINER_MAGIC) {
        cubin = best_cubin(image, size, capability);
    } else if (memcmp(&magic, ELFMAG, SELFMAG) == 0) {
        size = size == PTX_FATBIN_UNBOUNDED ? ptx_cubin_size(image) : size;
        cubin = (struct ptx_fatbin_entry){.kind = PTX_FATBIN_SASS,
                                          .target = ptx_cubin_target(image, size),
                                          .payload = image,
                                          .size = size,
                                          .unpacked_size = size};
    }
    struct ptx_error error;
    size_t length = 0;
    char *bytes =
        ptx_card_runs(capability, &cubin) ? ptx_fatbin_unpack(&cubin, &length, &error) : NULL;
    struct elf_file file = {0};
    bool found = bytes &&
                 ptx_cubin_open(&file, (struct elf_bytes){(uint8_t *)bytes, cubin.unpacked_size}) &&
                 visit_cubin(&file, visit, context);
    free((void *)file.bytes.data);
    free(bytes);
    return found;
}
