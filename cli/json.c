#include "cli/json.h"

#include "cli/text.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

static void *allocate(size_t size)
{
    return must_have(malloc(size));
}

cJSON *json_array(void)
{
    cJSON_InitHooks(&(cJSON_Hooks){allocate, free});
    return cJSON_CreateArray();
}

cJSON *json_object(void)
{
    cJSON_InitHooks(&(cJSON_Hooks){allocate, free});
    return cJSON_CreateObject();
}

cJSON *json_append_object(cJSON *array)
{
    cJSON *object = json_object();
    cJSON_AddItemToArray(array, object);
    return object;
}

void json_add_once(cJSON *array, const char *text)
{
    for (const cJSON *item = array->child; item; item = item->next) {
        if (strcmp(item->valuestring, text) == 0)
            return;
    }
    cJSON_AddItemToArray(array, cJSON_CreateString(text));
}

cJSON *json_member(const cJSON *object, const char *name)
{
    return cJSON_GetObjectItemCaseSensitive(object, name);
}

const char *json_text(const cJSON *object, const char *name)
{
    return cJSON_GetStringValue(json_member(object, name));
}

double json_number(const cJSON *object, const char *name)
{
    const cJSON *number = json_member(object, name);
    return cJSON_IsNumber(number) ? number->valuedouble : 0;
}

void json_print(const cJSON *tree)
{
    char *text = must_have(cJSON_Print(tree));
    puts(text);
    free(text);
}

enum { QUOTED_BYTES = 32 };

static const char *skip_blanks(const char *at, const char *end)
{
    while (at < end && *at && strchr(" \t\r\n", *at))
        at++;
    return at;
}

/* cJSON says only where it stopped, so the cause is what stands there. */
static char *describe_fault(const char *text, const char *at, const char *end)
{
    size_t line = 1;
    for (const char *c = text; c < at; c++)
        line += *c == '\n';
    if (at == end)
        return text_format("line %zu: the text ends before its value does", line);
    if (*at < ' ' || *at > '~')
        return text_format("line %zu: unexpected byte 0x%02x", line, (unsigned char)*at);
    int length = 1;
    while (length < QUOTED_BYTES && at + length < end && at[length] >= ' ' && at[length] <= '~')
        length++;
    return text_format("line %zu: unexpected text at '%.*s'", line, length, at);
}

cJSON *json_parse(const char *text, size_t size, char **fault)
{
    /* Without a final zero, cJSON blames the last character for a text that ends too soon. */
    char *copy = must_have(calloc(size + 1, 1));
    const char *stop = copy, *end = size ? mempcpy(copy, text, size) : copy;
    cJSON *tree = cJSON_ParseWithLengthOpts(copy, size + 1, &stop, false);
    stop = skip_blanks(stop, end);
    if (!tree || stop != end) {
        *fault = describe_fault(copy, stop, end);
        cJSON_Delete(tree);
        tree = NULL;
    }
    free(copy);
    return tree;
}
