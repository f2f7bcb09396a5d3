/* The lane IR's text. What the validator accepts must print as text that reads back the same. */
#include "jit/lanes/lanes.h"
#include "tests/fuzz/module.h"

#include <stdlib.h>

/* The text as the printer writes it, or NULL if it is no valid program. */
static char *reprint(const char *text)
{
    struct arena arena = {0};
    struct lane_program program = {.arena = &arena};
    struct ptx_error error;
    const struct lane_insn *culprit;
    char *printed = NULL;
    size_t size;
    if (!lane_parse(&program, text, &error)) {
        check_error(&error);
    } else if (!lane_validate(&program, &culprit)) {
        FILE *stream = open_memstream(&printed, &size);
        lane_lay_out_frame(program.funcs[0]);
        lane_print(&program, NULL, stream);
        fclose(stream);
    }
    arena_release(&arena);
    return printed;
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    char *text = strndup((const char *)data, size);
    char *once = reprint(text);
    char *twice = once ? reprint(once) : NULL;
    assert(!once || (twice && strcmp(once, twice) == 0));
    free(twice);
    free(once);
    free(text);
    return 0;
}
