/* Every cubin from `nvcc -cubin`, and Triton's, is written by ptxas. The preload reaches that
 * process too, and adds the PTX that it read to its output as it exits. So does nvlink, with
 * the PTX that its inputs carry. */
#include "base/debug.h"
#include "ptx/cubin.h"

#include <errno.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

static bool has_suffix(const char *word, const char *wanted)
{
    const char *suffix = strrchr(word, '.');
    return word[0] != '-' && suffix && strcmp(suffix, wanted) == 0;
}

static bool is_running(const char *tool)
{
    return strcmp(program_invocation_short_name, tool) == 0;
}

static bool has_word(char **words, const char *word)
{
    while (*words && strcmp(*words, word) != 0)
        words++;
    return *words;
}

/* clang calls its PTX `.s`. Only its relocatable code can end up in a fat binary without it. */
static bool is_input(const char *word, bool is_relocatable)
{
    if (is_running("nvlink"))
        return has_suffix(word, ".cubin") || has_suffix(word, ".o");
    return has_suffix(word, ".ptx") || (is_relocatable && has_suffix(word, ".s"));
}

static const char *output_path(char **words)
{
    static const char *const options[] = {"-o", "--output-file"};
    const char *path = "elf.o";
    for (; *words; words++) {
        for (size_t i = 0; i < COUNT_OF(options); i++) {
            size_t length = strlen(options[i]);
            if (strcmp(*words, options[i]) == 0 && words[1])
                path = words[1];
            else if (strncmp(*words, options[i], length) == 0 && (*words)[length] == '=')
                path = *words + length + 1;
        }
    }
    return path;
}

static void gather(char **words, const char *output, struct ptx_bundle *bundle)
{
    bool is_relocatable = has_word(words, "-c");
    for (struct elf_bytes input; *words; words++) {
        struct ptx_error error = {0};
        if (*words == output || !is_input(*words, is_relocatable) || !elf_map(*words, &input))
            continue;
        if (!ptx_bundle_add(bundle, input.data, input.size, &error))
            hw_message("cannot take the PTX of %s: %s", *words, error.text);
        elf_unmap(input);
    }
}

static void rewrite(const char *path, const struct ptx_bundle *bundle)
{
    struct elf_bytes cubin;
    if (!elf_map(path, &cubin))
        return; /* such as /dev/null */
    size_t size = 0;
    void *image = ptx_cubin_attach(cubin, bundle, &size);
    elf_unmap(cubin);
    if (!image)
        return;
    FILE *file = fopen(path, "wbe");
    bool written = file && fwrite(image, 1, size, file) == size;
    if ((file && fclose(file) != 0) || !written)
        hw_message("cannot add the PTX to %s: %s", path, strerror(errno));
    free(image);
}

static void attach_ptx(int status, void *arguments)
{
    char **words = (char **)arguments + 1;
    struct ptx_bundle bundle = {0};
    /* nvcc's temporary files go into fat binaries, which are left as they would be without us. */
    const char *path = output_path(words);
    if (status == 0 && strncmp(basename(path), "tmpxft_", strlen("tmpxft_")) != 0)
        gather(words, path, &bundle);
    if (bundle.size)
        rewrite(path, &bundle);
    free(bundle.data);
}

/* The C library passes a constructor what it passes to main. */
__attribute__((constructor)) static void watch_tools(int count, char **arguments)
{
    if (count > 1 && (is_running("ptxas") || is_running("nvlink")))
        on_exit(attach_ptx, (void *)arguments);
}
