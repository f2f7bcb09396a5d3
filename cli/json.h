/* Conveniences over cJSON. Trees that start here never lack memory: the command exits first. */
#ifndef HOSTWARP_CLI_JSON_H
#define HOSTWARP_CLI_JSON_H

#include <cjson/cJSON.h>

cJSON *json_array(void);
cJSON *json_object(void);
cJSON *json_append_object(cJSON *array);
/* Appends the text to an array of strings, unless it is there already. */
void json_add_once(cJSON *array, const char *text);

/* NULL if the object has no such member, or no such string. */
cJSON *json_member(const cJSON *object, const char *name);
const char *json_text(const cJSON *object, const char *name);
/* 0 if it has no such number. */
double json_number(const cJSON *object, const char *name);

/* NULL if the text is not one JSON value. Then `fault`, from malloc, gives the line and the cause.
 */
cJSON *json_parse(const char *text, size_t size, char **fault);

/* To standard output. */
void json_print(const cJSON *tree);

#endif
