/* Reads lists of kinds, and files of suppression rules. */
#include "base/debug.h"
#include "cli/check/findings.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>

uint32_t findings_kinds_in(const char *list)
{
    struct words words = {0};
    words_add_split(&words, list, ", ");
    uint32_t kinds = 0;
    size_t known = 0;
    for (unsigned kind = 0; kind < FINDING_KIND_COUNT; kind++) {
        for (size_t i = 0; i < words.count; i++) {
            bool names_it = strcmp(words.items[i], finding_names[kind].name) == 0;
            kinds |= (uint32_t)names_it << kind;
            known += names_it;
        }
    }
    kinds = known == words.count ? kinds : 0;
    words_release(&words);
    return kinds;
}

bool findings_read_rules(const char *path, struct words *rules)
{
    FILE *file = fopen(path, "re");
    char *line = NULL;
    size_t size = 0;
    if (!file) {
        hw_message("cannot read %s: %s", path, strerror(errno));
        return false;
    }
    bool good = true;
    for (int number = 1; good && getline(&line, &size, file) > 0; number++) {
        char *rule = line + (number == 1 && text_starts_with(line, "\xef\xbb\xbf") ? 3 : 0);
        rule += strspn(rule, " \t");
        size_t length = strcspn(rule, "#\r\n");
        while (length > 0 && strchr(" \t", rule[length - 1]))
            length--;
        rule[length] = '\0';
        char *kind = text_format("%.*s", (int)strcspn(rule, " \t"), rule);
        good = !*rule || strchr(kind, '*') || findings_kinds_in(kind);
        if (!good)
            hw_message("%s:%d: '%s' is no kind of finding", path, number, kind);
        else if (*rule)
            words_add(rules, rule);
        free(kind);
    }
    free(line);
    (void)fclose(file);
    return good;
}
