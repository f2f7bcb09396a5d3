#include "base/suppression.h"

#include <fnmatch.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#define BLANKS " \t"

static bool matches(const char *pattern, const char *text)
{
    return text && (fnmatch(pattern, text, 0) == 0 || fnmatch(pattern, basename(text), 0) == 0);
}

static bool matches_place(const char *place, const struct suppressible *finding)
{
    char line[PATH_MAX];
    (void)snprintf(line, sizeof line, "%s:%u", finding->file ? finding->file : "", finding->line);
    return !*place || matches(place, line) || matches(place, finding->file) ||
           matches(place, finding->kernel) || matches(place, finding->function) ||
           matches(place, finding->object);
}

static char *take_word(char **rest)
{
    char *word = *rest;
    char *end = word + strcspn(word, BLANKS);
    *rest = end + strspn(end, BLANKS);
    *end = '\0';
    return word;
}

/* Takes the next word if it starts with `key`. A condition that is absent holds. */
static bool meets_condition(char **rest, const char *key, const char *text)
{
    return strncmp(*rest, key, strlen(key)) != 0 || matches(take_word(rest) + strlen(key), text);
}

bool suppression_matches(const char *rule, const struct suppressible *finding)
{
    char *copy = strdup(rule);
    char *rest = copy;
    bool holds = copy && matches(take_word(&rest), finding->kind) &&
                 meets_condition(&rest, "aliases=", finding->aliases) &&
                 meets_condition(&rest, "variable=", finding->variable) &&
                 matches_place(rest, finding);
    free(copy);
    return holds;
}
