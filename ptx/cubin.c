#include "ptx/cubin.h"

#include <ar.h>
#include <ctype.h>
#include <stdlib.h>
#include <string.h>
#include <sys/param.h>

static bool no_memory(struct ptx_error *error)
{
    return ptx_error_set(error, PTX_NO_MEMORY, "out of memory while gathering PTX");
}

static bool starts_with(struct elf_bytes bytes, const void *prefix, size_t size)
{
    return bytes.size >= size && memcmp(bytes.data, prefix, size) == 0;
}

static bool append(struct ptx_bundle *bundle, const void *container, size_t size,
                   struct ptx_error *error)
{
    uint8_t *data = realloc(bundle->data, bundle->size + size);
    if (!data)
        return no_memory(error);
    memcpy(data + bundle->size, container, size);
    *bundle = (struct ptx_bundle){data, bundle->size + size};
    return true;
}

/* Zeros may pad the containers of a section. */
static bool add_containers(struct ptx_bundle *bundle, struct elf_bytes bytes,
                           struct ptx_error *error)
{
    for (size_t at = 0; at < bytes.size;) {
        if (!bytes.data[at]) {
            at++;
            continue;
        }
        struct ptx_fatbin_cursor cursor;
        if (!ptx_fatbin_open(&cursor, bytes.data + at, bytes.size - at, error))
            return false;
        size_t size = (size_t)(cursor.end - bytes.data) - at;
        bool has_ptx = false;
        for (struct ptx_fatbin_entry entry; ptx_fatbin_next(&cursor, &entry, error);)
            has_ptx |= entry.kind == PTX_FATBIN_PTX;
        if (error->status != PTX_OK || (has_ptx && !append(bundle, bytes.data + at, size, error)))
            return false;
        at += size;
    }
    return true;
}

/* The copy has the section headers once more at its end. */
bool ptx_cubin_open(struct elf_file *file, struct elf_bytes bytes)
{
    Elf64_Ehdr header;
    *file = (struct elf_file){0};
    if (bytes.size < sizeof header)
        return false;
    memcpy(&header, bytes.data, sizeof header);
    if (header.e_shoff > bytes.size)
        return false;
    size_t table_at = roundup(bytes.size, 8), table_size = bytes.size - header.e_shoff;
    uint8_t *copy = calloc(1, table_at + table_size);
    if (!copy)
        return false;
    Elf64_Ehdr *moved = memcpy(copy, bytes.data, bytes.size);
    memcpy(copy + table_at, bytes.data + header.e_shoff, table_size);
    moved->e_shoff = header.e_shoff ? table_at : 0;
    return elf_open(file, (struct elf_bytes){copy, table_at + table_size});
}

static bool add_elf(struct ptx_bundle *bundle, struct elf_bytes bytes, struct ptx_error *error)
{
    struct elf_file file;
    bool ok = ptx_cubin_open(&file, bytes) ||
              ptx_error_set(error, PTX_MALFORMED, "the ELF file is damaged");
    ok = ok && add_containers(bundle, elf_section(&file, PTX_CUBIN_SECTION), error) &&
         add_containers(bundle, elf_section(&file, "__nv_relfatbin"), error) &&
         add_containers(bundle, elf_section(&file, ".nv_fatbin"), error);
    free((void *)file.bytes.data);
    return ok;
}

static bool add_archive(struct ptx_bundle *bundle, struct elf_bytes bytes, struct ptx_error *error)
{
    for (size_t at = SARMAG; at + sizeof(struct ar_hdr) <= bytes.size;) {
        const struct ar_hdr *header = (const struct ar_hdr *)(bytes.data + at);
        char digits[sizeof header->ar_size + 1] = "";
        memcpy(digits, header->ar_size, sizeof header->ar_size);
        struct elf_bytes member = {(const uint8_t *)(header + 1), strtoul(digits, NULL, 10)};
        at += sizeof *header;
        if (member.size > bytes.size - at)
            return ptx_error_set(error, PTX_MALFORMED, "the archive is damaged");
        if (starts_with(member, ELFMAG, SELFMAG) && !add_elf(bundle, member, error))
            return false;
        at += roundup(member.size, 2);
    }
    return true;
}

/* A container must name its target. Only the parser can tell for sure, and then it has the text. */
static bool find_target(const char *text, size_t length, struct ptx_fatbin_entry *entry)
{
    const char *end = text + length;
    const char *directive = memmem(text, length, ".target", strlen(".target"));
    if (!directive)
        return false;
    const char *at = memchr(directive, '_', (size_t)(end - directive));
    for (at = at ? at + 1 : end; at < end && isdigit((unsigned char)*at); at++)
        entry->target = entry->target * 10 + (uint32_t)(*at - '0');
    if (at < end && (*at == 'a' || *at == 'f'))
        entry->suffix[0] = *at;
    return true;
}

static bool add_text(struct ptx_bundle *bundle, struct elf_bytes bytes, struct ptx_error *error)
{
    const char *text = (const char *)bytes.data;
    struct ptx_fatbin_entry entry = {
        .kind = PTX_FATBIN_PTX, .payload = bytes.data, .size = strnlen(text, bytes.size)};
    if (!find_target(text, entry.size, &entry))
        return true;
    size_t size = 0;
    void *container = ptx_fatbin_wrap(&entry, &size);
    bool ok = container ? append(bundle, container, size, error) : no_memory(error);
    free(container);
    return ok;
}

bool ptx_bundle_add(struct ptx_bundle *bundle, const void *input, size_t size,
                    struct ptx_error *error)
{
    static const uint32_t container_magic = PTX_FATBIN_CONTAINER_MAGIC;
    struct elf_bytes bytes = {input, size};
    if (starts_with(bytes, &container_magic, sizeof container_magic))
        return add_containers(bundle, bytes, error);
    if (starts_with(bytes, ELFMAG, SELFMAG))
        return add_elf(bundle, bytes, error);
    if (starts_with(bytes, ARMAG, SARMAG))
        return add_archive(bundle, bytes, error);
    return add_text(bundle, bytes, error);
}

static const struct bare_cubin {
    Elf64_Ehdr header;
    Elf64_Shdr sections[2];
    char names[16];
} bare = {
    .header = {.e_ident = {ELFMAG0, ELFMAG1, ELFMAG2, ELFMAG3, ELFCLASS64, ELFDATA2LSB, EV_CURRENT},
               .e_type = ET_EXEC,
               .e_machine = EM_CUDA,
               .e_version = EV_CURRENT,
               .e_shoff = offsetof(struct bare_cubin, sections),
               .e_ehsize = sizeof(Elf64_Ehdr),
               .e_shentsize = sizeof(Elf64_Shdr),
               .e_shnum = 2,
               .e_shstrndx = 1},
    .sections[1] = {.sh_name = 1,
                    .sh_type = SHT_STRTAB,
                    .sh_offset = offsetof(struct bare_cubin, names),
                    .sh_size = sizeof bare.names},
    .names = "\0.shstrtab",
};

/* The cubin's bytes stay where they are. After them come the bundle, longer copies of the section
 * names and headers, and zeros, since some clients drop what they take for a string's last byte. */
static void *extend(struct elf_bytes cubin, const struct elf_file *file,
                    const struct ptx_bundle *bundle, size_t *size)
{
    size_t bundle_at = roundup(cubin.size, 8);
    size_t names_at = bundle_at + bundle->size;
    size_t names_size = file->section_names.size + sizeof PTX_CUBIN_SECTION;
    size_t sections_at = roundup(names_at + names_size, 8);
    *size = sections_at + (file->section_count + 1) * sizeof(Elf64_Shdr) + 8;
    uint8_t *image = calloc(1, *size);
    if (!image)
        return NULL;
    Elf64_Ehdr *header = memcpy(image, cubin.data, cubin.size);
    if (bundle->size)
        memcpy(image + bundle_at, bundle->data, bundle->size);
    memcpy(mempcpy(image + names_at, file->section_names.data, file->section_names.size),
           PTX_CUBIN_SECTION, sizeof PTX_CUBIN_SECTION);
    Elf64_Shdr *sections =
        memcpy(image + sections_at, file->sections, file->section_count * sizeof *sections);

    /* A linker copies the section over from its inputs. */
    size_t ours = 0;
    while (ours < file->section_count &&
           (sections[ours].sh_name >= file->section_names.size ||
            strcmp((const char *)file->section_names.data + sections[ours].sh_name,
                   PTX_CUBIN_SECTION) != 0))
        ours++;
    sections[ours] = (Elf64_Shdr){.sh_name = (Elf64_Word)file->section_names.size,
                                  .sh_type = SHT_PROGBITS,
                                  .sh_offset = bundle_at,
                                  .sh_size = bundle->size,
                                  .sh_addralign = 8};
    sections[header->e_shstrndx].sh_offset = names_at;
    sections[header->e_shstrndx].sh_size = names_size;
    header->e_shoff = sections_at;
    header->e_shnum = (Elf64_Half)MAX(file->section_count, ours + 1);
    return image;
}

void *ptx_cubin_attach(struct elf_bytes cubin, const struct ptx_bundle *bundle, size_t *size)
{
    struct elf_file file;
    if (!cubin.data)
        cubin = (struct elf_bytes){(const uint8_t *)&bare, sizeof bare};
    bool usable = ptx_cubin_open(&file, cubin) && file.section_names.size &&
                  file.section_count + 1 < SHN_LORESERVE &&
                  file.header->e_shstrndx < file.section_count;
    void *image = usable ? extend(cubin, &file, bundle, size) : NULL;
    free((void *)file.bytes.data);
    return image;
}

bool ptx_cubin_lacks_ptx(struct elf_bytes bytes)
{
    Elf64_Half machine = EM_NONE;
    if (bytes.size >= sizeof(Elf64_Ehdr))
        memcpy(&machine, bytes.data + offsetof(Elf64_Ehdr, e_machine), sizeof machine);
    struct elf_file file = {0};
    bool lacks = machine == EM_CUDA && ptx_cubin_open(&file, bytes) &&
                 !elf_section(&file, PTX_CUBIN_SECTION).size;
    free((void *)file.bytes.data);
    return lacks;
}

size_t ptx_cubin_size(const void *cubin)
{
    Elf64_Ehdr header;
    memcpy(&header, cubin, sizeof header);
    if (header.e_ident[EI_CLASS] != ELFCLASS64)
        return sizeof header;
    size_t size = MAX(sizeof header, header.e_shoff + header.e_shnum * sizeof(Elf64_Shdr));
    return MAX(size, header.e_phoff + header.e_phnum * sizeof(Elf64_Phdr));
}

/* The target is a byte of the ELF header's flags: the second one from ABI version 8 on. */
uint32_t ptx_cubin_target(const void *image, size_t size)
{
    Elf64_Ehdr header;
    if (size < sizeof header)
        return 0;
    memcpy(&header, image, sizeof header);
    return header.e_flags >> (header.e_ident[EI_ABIVERSION] >= 8 ? 8 : 0) & 0xff;
}

/* Up to version 7 of the ABI this is in the header's flags. Later ones have a note for it. */
static uint32_t source_target_of(const struct elf_file *file)
{
    struct {
        Elf64_Nhdr header;
        char owner[sizeof "NVIDIA Corp"];
        uint16_t version, target;
    } note = {0};
    const Elf64_Ehdr *header = file->header;
    if (header->e_ident[EI_ABIVERSION] < 8)
        return header->e_flags >> 16 & 0xff;
    struct elf_bytes bytes = elf_section(file, ".note.nv.cuinfo");
    if (!bytes.size)
        bytes = elf_section(file, ".note.nv.cuver");
    if (bytes.size >= sizeof note)
        memcpy(&note, bytes.data, sizeof note);
    return note.target;
}

uint32_t ptx_cubin_source_target(struct elf_bytes cubin)
{
    struct elf_file file;
    if (elf_open(&file, cubin))
        return source_target_of(&file);
    uint32_t target = ptx_cubin_open(&file, cubin) ? source_target_of(&file) : 0;
    free((void *)file.bytes.data);
    return target;
}
