/* The rules of a suppression file; see docs/check.md. The command applies them to its findings. A
 * process applies them too, since it must not leave out an access that nobody will hear of. */
#ifndef HOSTWARP_BASE_SUPPRESSION_H
#define HOSTWARP_BASE_SUPPRESSION_H

#include <stdbool.h>

/* What a rule is matched against. A text that is not known is NULL. */
struct suppressible {
    const char *kind, *kernel, *file, *function, *object, *aliases, *variable;
    unsigned line;
};

/* `rule` is a line without its comment and outer blanks. */
bool suppression_matches(const char *rule, const struct suppressible *finding);

#endif
