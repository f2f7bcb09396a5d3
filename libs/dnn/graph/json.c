/* Saves and restores execution plans, as XLA does between compiling and running.
 *
 * The text is {"hostwarp":[…]} with a flat list of whole numbers. A body is its kind, its settings,
 * and -1. A setting is its name, type and count, and then its items. Restoring sets and finalizes
 * each body again, so a damaged text is checked as any other input is. */
#include "libs/dnn/graph/body.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

static const char opening[] = "{\"hostwarp\":[";

static bool is_address(int64_t type)
{
    return type == TYPE_HANDLE || type == TYPE_POINTER;
}

static void write_body(FILE *file, const struct body *body)
{
    fprintf(file, "%d,", body->kind);
    for (const struct setting *setting = body->settings; setting; setting = setting->next) {
        if (setting->attribute->flags & RESULT || is_address(setting->type))
            continue;
        fprintf(file, "%d,%d,%ld,", setting->attribute->name, setting->type, setting->count);
        for (int64_t i = 0; i < setting->count; i++) {
            if (setting->type == TYPE_DESCRIPTOR)
                write_body(file, setting->items[i].body);
            else
                fprintf(file, "%ld,", setting->items[i].integer);
        }
    }
    fputs("-1,", file);
}

char *body_to_json(const struct body *body)
{
    char *text = NULL;
    size_t size = 0;
    FILE *file = open_memstream(&text, &size);
    if (!file)
        return NULL;
    fputs(opening, file);
    write_body(file, body);
    fputs("0]}", file);
    bool failed = ferror(file);
    if (!fclose(file) && !failed)
        return text;
    free(text);
    return NULL;
}

struct reader {
    char *at, *end;
    int depth;
};

static bool read_number(struct reader *reader, int64_t *number)
{
    char *start = reader->at;
    *number = strtol(start, &reader->at, 10);
    if (reader->at == start || *reader->at != ',')
        return false;
    reader->at++;
    return true;
}

static enum dnn_status read_body(struct reader *reader, struct body **body);

static enum dnn_status read_setting(struct reader *reader, struct body *body, int64_t name)
{
    int64_t type = 0, count = 0;
    REQUIRE(read_number(reader, &type) && read_number(reader, &count) && count >= 0 &&
                count < reader->end - reader->at && type == (uint8_t)type && !is_address(type),
            "the plan's text is damaged");
    union item *items = calloc(count + 1, sizeof *items);
    enum dnn_status status = items ? DNN_SUCCESS : DNN_NO_MEMORY;
    for (int64_t i = 0; !status && i < count; i++) {
        if (type == TYPE_DESCRIPTOR)
            status = read_body(reader, &items[i].body);
        else if (!read_number(reader, &items[i].integer))
            status = DNN_BAD_PARAM;
    }
    status = status ?: body_set(body, name, type, count, items);
    for (int64_t i = 0; items && type == TYPE_DESCRIPTOR && i < count; i++)
        body_release(items[i].body);
    free(items);
    return status;
}

/* The caller releases the body even if this fails. */
static enum dnn_status read_body(struct reader *reader, struct body **body)
{
    enum { MOST_DEPTH = 16 };
    int64_t kind = 0, name = 0;
    REQUIRE(read_number(reader, &kind) && kind_is_known(kind) && ++reader->depth < MOST_DEPTH,
            "the plan's text is damaged");
    if (!(*body = body_create(kind)))
        return DNN_NO_MEMORY;
    for (;;) {
        REQUIRE(read_number(reader, &name), "the plan's text is damaged");
        if (name < 0)
            break;
        TRY(read_setting(reader, *body, name));
    }
    reader->depth--;
    return body_finalize(*body);
}

enum dnn_status body_from_json(const struct setting *text, struct body **body)
{
    char *copy = calloc(text->count + sizeof opening, 1);
    if (!copy)
        return DNN_NO_MEMORY;
    for (int64_t i = 0; i < text->count; i++)
        copy[i] = (char)text->items[i].integer;
    struct reader reader = {copy + strlen(opening), copy + text->count, 0};
    bool is_ours = strncmp(copy, opening, strlen(opening)) == 0;
    enum dnn_status status = is_ours ? read_body(&reader, body) : DNN_SUCCESS;
    free(copy);
    LACKING_UNLESS(is_ours, "a saved plan was not made under hostwarp; build it again here");
    return status;
}
