/* Finds the libraries of a Python package, without importing it. */
#include "base/debug.h"
#include "cli/child.h"
#include "cli/inspect/survey.h"

#include <ctype.h>
#include <string.h>

/* It prints a path on each line, and fails if there is no such package. A distribution's name, such
 * as cupy-cuda13x, serves too. */
static char script[] =
    "import importlib.metadata, importlib.util, pathlib, sys\n"
    "spec = sys.argv[1].isidentifier() and importlib.util.find_spec(sys.argv[1])\n"
    "if spec:\n"
    "    folders = spec.submodule_search_locations or []\n"
    "    files = [file for f in folders for file in pathlib.Path(f).rglob('*.so*')]\n"
    "    files += [pathlib.Path(spec.origin or '')]\n"
    "else:\n"
    "    files = [file.locate() for file in importlib.metadata.files(sys.argv[1])]\n"
    "found = {file.resolve(): file for file in files if '.so' in file.suffixes}\n"
    "print(*sorted(map(str, found.values())), sep='\\n')\n";

bool survey_find_package(const char *python, const char *name, struct words *libraries)
{
    if (strchr(name, '/') || !(isalpha((unsigned char)*name) || *name == '_'))
        return false;
    char *arguments[] = {(char *)python, "-c", script, (char *)name, NULL};
    return child_read_lines(arguments, NULL, libraries);
}
