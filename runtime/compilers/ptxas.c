/* Every cubin from `nvcc -cubin`, and Triton's, is written by an assembler of PTX. The preload
 * reaches that process too, and adds the PTX that it read to its output as it exits. So does
 * nvlink, with the PTX that its inputs carry.
 *
 * Clients ship ptxas under other names, and give its input any suffix. So an assembler is any
 * program that is told a GPU and a file of PTX, and that leaves a cubin which carries none. */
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

static bool names_a_gpu(char **words)
{
    for (; *words; words++) {
        size_t length = strcspn(*words, "=");
        if (length > 2 &&
            (strncmp(*words, "--gpu-name", length) == 0 || strncmp(*words, "-arch", length) == 0))
            return true;
    }
    return false;
}

static bool holds(struct elf_bytes file, const char *text)
{
    return memmem(file.data, file.size, text, strlen(text));
}

static bool is_input(const char *word, struct elf_bytes file, char **words)
{
    if (is_running("nvlink"))
        return has_suffix(word, ".cubin") || has_suffix(word, ".o");
    /* clang calls its PTX `.s`. Only its relocatable code can end up in a fat binary without it. */
    if (has_suffix(word, ".s") && has_word(words, "-m64") && !has_word(words, "-c"))
        return false;
    return holds(file, ".version") && holds(file, ".target");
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
    for (char **word = words; *word; word++) {
        struct elf_bytes input;
        struct ptx_error error = {0};
        if (strcmp(*word, output) == 0 || !elf_map(*word, &input))
            continue;
        if (is_input(*word, input, words) &&
            !ptx_bundle_add(bundle, input.data, input.size, &error))
            hw_message("cannot take the PTX of %s: %s", *word, error.text);
        elf_unmap(input);
    }
}

static void rewrite(const char *path, struct elf_bytes cubin, const struct ptx_bundle *bundle)
{
    size_t size = 0;
    void *image = ptx_cubin_attach(cubin, bundle, &size);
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
    struct elf_bytes cubin;
    if (status != 0 || strncmp(basename(path), "tmpxft_", strlen("tmpxft_")) == 0 ||
        !elf_map(path, &cubin))
        return;
    if (is_running("nvlink") || ptx_cubin_lacks_ptx(cubin))
        gather(words, path, &bundle);
    if (bundle.size)
        rewrite(path, cubin, &bundle);
    elf_unmap(cubin);
    free(bundle.data);
}

/* The C library passes a constructor what it passes to main. */
__attribute__((constructor)) static void watch_tools(int count, char **arguments)
{
    if (count > 1 && (is_running("ptxas") || is_running("nvlink") || names_a_gpu(arguments)))
        on_exit(attach_ptx, (void *)arguments);
}
