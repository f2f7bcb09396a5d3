#include "cli/scratch.h"

#include "base/debug.h"
#include "cli/text.h"

#include <errno.h>
#include <fcntl.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

bool scratch_create(struct scratch *scratch, const char *variable)
{
    const char *folder = getenv("TMPDIR");
    char *path = text_format("%s/hostwarp-XXXXXX", folder && *folder == '/' ? folder : "/tmp");
    int descriptor = mkostemp(path, O_CLOEXEC);
    if (descriptor < 0) {
        hw_message("cannot create %s: %s", path, strerror(errno));
        free(path);
        *scratch = (struct scratch){0};
        return false;
    }
    *scratch = (struct scratch){path, must_have(fdopen(descriptor, "r+"))};
    text_set_variable(variable, path);
    return true;
}

void scratch_remove(struct scratch *scratch)
{
    if (!scratch->path)
        return;
    (void)fclose(scratch->file);
    unlink(scratch->path);
    free(scratch->path);
}
