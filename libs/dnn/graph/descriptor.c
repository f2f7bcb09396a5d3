/* The calls that create backend descriptors, and that set and get their attributes. */
#include "libs/dnn/graph/body.h"

#include <stdlib.h>
#include <string.h>
#include <sys/param.h>

EXPORTED enum dnn_status cudnnBackendCreateDescriptor(unsigned kind, struct descriptor **result)
{
    REQUIRE_OR(DNN_BAD_PARAM_NULL_POINTER, result, "the result's address is NULL");
    REQUIRE_OR(DNN_INTERNAL_ERROR, kind < KIND_COUNT, "there is no such type"); /* as on a card */
    LACKING_UNLESS(kind_is_known(kind), "backend descriptors of type %u are not supported", kind);
    struct descriptor *descriptor = malloc(sizeof *descriptor);
    if (!descriptor || !(descriptor->body = body_create(kind))) {
        free(descriptor);
        return DNN_NO_MEMORY;
    }
    *result = descriptor;
    return DNN_SUCCESS;
}

EXPORTED enum dnn_status cudnnBackendDestroyDescriptor(struct descriptor *descriptor)
{
    if (descriptor)
        body_release(descriptor->body);
    free(descriptor);
    return DNN_SUCCESS;
}

EXPORTED enum dnn_status cudnnBackendInitialize(struct descriptor *descriptor)
{
    REQUIRE_OR(DNN_BAD_PARAM_NULL_POINTER, descriptor, "the descriptor is NULL");
    struct body *fresh = body_create(descriptor->body->kind);
    if (!fresh)
        return DNN_NO_MEMORY;
    body_release(descriptor->body);
    descriptor->body = fresh;
    return DNN_SUCCESS;
}

EXPORTED enum dnn_status cudnnBackendFinalize(struct descriptor *descriptor)
{
    REQUIRE_OR(DNN_BAD_PARAM_NULL_POINTER, descriptor, "the descriptor is NULL");
    struct body *body = descriptor->body;
    /* Those that the heuristics hand out are final already, but callers may finalize them. */
    REQUIRE(!body->is_final || body->kind == KIND_CONFIGURATION || body->kind == KIND_ENGINE,
            "the descriptor is finalized");
    return body->is_final ? DNN_SUCCESS : body_finalize(body);
}

static union item read_item(enum value_type type, const void *array, int64_t i)
{
    const int64_t *words = array;
    switch (type) {
    case TYPE_BOOLEAN:
    case TYPE_CHAR:
        return (union item){((const uint8_t *)array)[i]};
    case TYPE_FLOAT:
        return (union item){.real = ((const float *)array)[i]};
    case TYPE_FRACTION:
        return (union item){.real = (double)words[2 * i] / (double)words[2 * i + 1]};
    case TYPE_DESCRIPTOR: {
        const struct descriptor *descriptor = ((struct descriptor *const *)array)[i];
        return (union item){.body = descriptor ? descriptor->body : NULL};
    }
    case TYPE_HANDLE:
    case TYPE_INT64:
    case TYPE_REAL:
    case TYPE_POINTER:
        return ((const union item *)array)[i];
    default:
        return (union item){((const int32_t *)array)[i]};
    }
}

static enum dnn_status write_item(enum value_type type, void *array, int64_t i, union item item)
{
    if (type == TYPE_BOOLEAN || type == TYPE_CHAR) {
        ((uint8_t *)array)[i] = item.integer;
    } else if (type == TYPE_FLOAT) {
        ((float *)array)[i] = (float)item.real;
    } else if (type == TYPE_FRACTION) {
        /* Only whole numbers get past finalizing. */
        ((int64_t *)array)[2 * i] = (int64_t)item.real;
        ((int64_t *)array)[2 * i + 1] = 1;
    } else if (type == TYPE_DESCRIPTOR) {
        struct descriptor *descriptor = ((struct descriptor **)array)[i];
        REQUIRE(descriptor && descriptor->body->kind == item.body->kind,
                "the result must be a descriptor of the attribute's kind");
        struct body *old = descriptor->body;
        descriptor->body = body_retain(item.body);
        body_release(old);
    } else if (type == TYPE_HANDLE || type == TYPE_INT64 || type == TYPE_REAL ||
               type == TYPE_POINTER) {
        ((union item *)array)[i] = item;
    } else {
        ((int32_t *)array)[i] = (int32_t)item.integer;
    }
    return DNN_SUCCESS;
}

static bool is_type_of(const struct attribute *attribute, enum value_type type)
{
    return type == attribute->type || (type == TYPE_FLOAT && attribute->type == TYPE_REAL);
}

EXPORTED enum dnn_status cudnnBackendSetAttribute(struct descriptor *descriptor, int name,
                                                  enum value_type type, int64_t count,
                                                  const void *array)
{
    REQUIRE_OR(DNN_BAD_PARAM_NULL_POINTER, descriptor && (array || !count), "an argument is NULL");
    REQUIRE(!descriptor->body->is_final, "the descriptor is finalized");
    REQUIRE(count >= 0 && count <= INT32_MAX, "the count is out of range");
    const struct attribute *attribute = attribute_find(name);
    if (!attribute)
        return body_set(descriptor->body, name, type, count, NULL);
    /* These come before the array is read, since they say how long it can be. */
    REQUIRE(!(attribute->flags & RESULT), "the attribute can only be read");
    REQUIRE(is_type_of(attribute, type) || (type == TYPE_INT64 && attribute->flags & OR_INT64),
            "the attribute has another type");
    REQUIRE(count == 1 || attribute->flags & MANY, "the attribute has one element");
    union item *items = malloc((count + 1) * sizeof *items);
    if (!items)
        return DNN_NO_MEMORY;
    for (int64_t i = 0; i < count; i++)
        items[i] = read_item(type, array, i);
    enum dnn_status status = body_set(descriptor->body, name, type, count, items);
    free(items);
    return status;
}

static enum dnn_status get_json(const struct body *body, int64_t room, int64_t *count, char *text)
{
    /* A kernel cache has no kernels, and plans suit every device. */
    char *json =
        body->kind == KIND_PLAN ? body_to_json(body_part(body, PLAN_CONFIGURATION)) : strdup("{}");
    if (!json)
        return DNN_NO_MEMORY;
    int64_t size = (int64_t)strlen(json) + 1;
    GIVE(count, size);
    if (text && room >= size)
        memcpy(text, json, size);
    free(json);
    REQUIRE_OR(DNN_BAD_PARAM_SIZE_INSUFFICIENT, !text || !room || room >= size, "it does not fit");
    return DNN_SUCCESS;
}

EXPORTED enum dnn_status cudnnBackendGetAttribute(const struct descriptor *descriptor, int name,
                                                  enum value_type type, int64_t room,
                                                  int64_t *count, void *array)
{
    REQUIRE_OR(DNN_BAD_PARAM_NULL_POINTER, descriptor, "the descriptor is NULL");
    const struct body *body = descriptor->body;
    REQUIRE_OR(DNN_NOT_INITIALIZED, body->is_final, "the descriptor is not finalized");
    const struct attribute *attribute = attribute_find(name);
    LACKING_UNLESS(attribute, "backend attribute %d is not supported", name);
    const struct setting *setting = body_find(body, name);
    REQUIRE(attribute->kind == body->kind, "the attribute is of another kind of descriptor");
    REQUIRE(setting ? type == setting->type ||
                          (type_is_real(setting->type) && is_type_of(attribute, type))
                    : is_type_of(attribute, type),
            "the attribute has another type");
    REQUIRE(room >= 0, "the count is negative");
    if (type == TYPE_CHAR)
        return get_json(body, room, count, array);
    int64_t all = setting ? setting->count : !(attribute->flags & MANY) && type != TYPE_DESCRIPTOR;
    int64_t given = array ? MIN(room, all) : 0;
    GIVE(count, given ?: all);
    for (int64_t i = 0; i < given; i++)
        TRY(write_item(type, array, i, setting ? setting->items[i] : (union item){0}));
    return DNN_SUCCESS;
}
