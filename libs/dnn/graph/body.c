#include "libs/dnn/graph/graph.h"

#include <stdlib.h>
#include <string.h>

static const struct attribute attributes[] = {
#define KIND(...)
#define ATTRIBUTE(name, kind, number, ...) {name, kind, __VA_ARGS__},
#include "libs/dnn/graph/attributes.def"
};

bool kind_is_known(int64_t kind)
{
    static const bool is_known[KIND_COUNT] = {
#define KIND(kind, number) [number] = true,
#define ATTRIBUTE(...)
#include "libs/dnn/graph/attributes.def"
    };
    return kind >= 0 && kind < KIND_COUNT && is_known[kind];
}

const struct attribute *attribute_find(int64_t name)
{
    for (size_t i = 0; i < COUNT_OF(attributes); i++) {
        if (attributes[i].name == name)
            return &attributes[i];
    }
    return NULL;
}

struct body *body_create(enum kind kind)
{
    struct body *body = malloc(sizeof *body);
    if (body)
        *body = (struct body){.references = 1, .kind = kind};
    return body;
}

struct body *body_retain(struct body *body)
{
    body->references++;
    return body;
}

static void remove_setting(struct setting **link)
{
    struct setting *setting = *link;
    *link = setting->next;
    for (int64_t i = 0; setting->type == TYPE_DESCRIPTOR && i < setting->count; i++)
        body_release(setting->items[i].body);
    free(setting);
}

void body_release(struct body *body)
{
    if (!body || --body->references)
        return;
    while (body->settings)
        remove_setting(&body->settings);
    graph_destroy(body->graph);
    free(body);
}

enum dnn_status body_set(struct body *body, int64_t name, enum value_type type, int64_t count,
                         const union item *items)
{
    const struct attribute *attribute = attribute_find(name);
    /* cudnn-frontend sets some lists even when it has nothing to put in them. */
    LACKING_UNLESS(attribute || !count, "backend attribute %ld is not supported", name);
    if (!attribute)
        return DNN_SUCCESS;
    REQUIRE(attribute->kind == body->kind, "the attribute is of another kind of descriptor");
    REQUIRE(type == attribute->type || (type == TYPE_FLOAT && attribute->type == TYPE_REAL) ||
                (type == TYPE_INT64 && attribute->flags & OR_INT64),
            "the attribute has another type");
    REQUIRE(count == 1 || attribute->flags & MANY, "the attribute has one element");
    for (int64_t i = 0; type == TYPE_DESCRIPTOR && i < count; i++) {
        const struct body *part = items[i].body;
        REQUIRE(part, "a descriptor is NULL");
        REQUIRE(attribute->part_kind == KIND_ANY ? operation_of(part->kind) != NULL
                                                 : part->kind == attribute->part_kind,
                "a descriptor is of the wrong kind");
    }
    struct setting *setting = malloc(sizeof *setting + count * sizeof *items);
    if (!setting)
        return DNN_NO_MEMORY;
    *setting = (struct setting){NULL, attribute, type, count};
    for (int64_t i = 0; i < count; i++) {
        setting->items[i] = items[i];
        if (type == TYPE_DESCRIPTOR)
            body_retain(items[i].body);
    }
    struct setting **link = &body->settings;
    while (*link && (*link)->attribute != attribute)
        link = &(*link)->next;
    if (*link)
        remove_setting(link);
    setting->next = *link;
    *link = setting;
    return DNN_SUCCESS;
}

bool body_has_all_it_needs(const struct body *body)
{
    for (size_t i = 0; i < COUNT_OF(attributes); i++) {
        const struct attribute *attribute = &attributes[i];
        if (attribute->kind == body->kind && attribute->flags & NEEDED &&
            !body_find(body, attribute->name))
            return false;
    }
    return true;
}

const struct setting *body_find(const struct body *body, enum name name)
{
    const struct setting *setting = body ? body->settings : NULL;
    while (setting && setting->attribute->name != name)
        setting = setting->next;
    return setting && setting->count ? setting : NULL;
}

int64_t body_integer(const struct body *body, enum name name, int64_t otherwise)
{
    const struct setting *setting = body_find(body, name);
    return setting ? setting->items[0].integer : otherwise;
}

double body_real(const struct body *body, enum name name, double otherwise)
{
    const struct setting *setting = body_find(body, name);
    return setting ? setting->items[0].real : otherwise;
}

struct body *body_part(const struct body *body, enum name name)
{
    const struct setting *setting = body_find(body, name);
    return setting ? setting->items[0].body : NULL;
}

bool body_integers(const struct body *body, enum name name, int64_t count, int64_t least,
                   int64_t most, int64_t *values)
{
    const struct setting *setting = body_find(body, name);
    if (!setting || setting->count != count)
        return false;
    for (int64_t i = 0; i < count; i++) {
        union item item = setting->items[i];
        bool is_real = type_is_real(setting->type);
        if (is_real && !(fabs(item.real) < 0x1p62 && item.real == floor(item.real)))
            return false;
        values[i] = is_real ? (int64_t)item.real : item.integer;
        if (values[i] < least || values[i] > most)
            return false;
    }
    return true;
}
