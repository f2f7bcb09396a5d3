/* MTGP32's parameters took a long search to find, so they cannot be computed. Whoever has curand.h
 * has them beside it, and we read them from there. */
#include "base/elf_file.h"
#include "libs/common/stand_in.h"
#include "libs/rand/mtgp32.h"
#include "libs/rand/toolkit.h"

#include <ctype.h>
#include <pthread.h>
#include <stdlib.h>
#include <string.h>

#define HEADER "curand_mtgp32dc_p_11213.h"

static union {
    struct mtgp_parameters sets[MTGP_SETS];
    uint32_t numbers[MTGP_SETS * (sizeof(struct mtgp_parameters) / sizeof(uint32_t))];
} table;
static bool is_read;

/* Takes the numbers after the first brace that lies outside comments. */
static bool parse(const char *text)
{
    size_t count = 0;
    for (bool started = false; text && *text && count < COUNT_OF(table.numbers);) {
        if (strncmp(text, "/*", 2) == 0)
            text = strstr(text, "*/");
        else if (started && isdigit((unsigned char)*text))
            table.numbers[count++] = (uint32_t)strtoul(text, (char **)&text, 0);
        else
            started |= *text++ == '{';
    }
    for (const struct mtgp_parameters *set = table.sets; set < table.sets + MTGP_SETS; set++)
        if (set->exponent != MTGP_EXPONENT || !set->pick || set->pick >= MTGP_WORDS ||
            set->left_shift > 31 || set->right_shift > 31)
            return false;
    return count == COUNT_OF(table.numbers);
}

static bool read_from(const char *path)
{
    struct elf_bytes file;
    if (!elf_map(path, &file))
        return false;
    char *text = strndup((const char *)file.data, file.size);
    bool ok = parse(text);
    free(text);
    elf_unmap(file);
    return ok;
}

static void read_table(void)
{
    is_read = toolkit_search("include/" HEADER, read_from);
}

const struct mtgp_parameters *mtgp_parameter_sets(void)
{
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, read_table);
    if (!is_read)
        hw_message("MTGP32 needs include/" HEADER " of a CUDA toolkit; name one in CUDA_PATH");
    return is_read ? table.sets : NULL;
}
