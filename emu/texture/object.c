#include "emu/texture/object.h"

#include "emu/stream/stream.h"

#include <stdlib.h>

struct object {
    struct jit_texture texture; /* first, so that jit_textures leads here */
    struct emu_texture_source source;
    size_t slot;
    bool destroyed;
    struct emu_allocation *memory; /* kept, so that no kernel reads what another has since got */
    struct emu_context *context;
    struct emu_resource resource;
    /* The program's handle is one reference. Each stream that was busy at its end has another. */
    struct emu_action life;
};

static size_t lowest_free = 1;

static void pass(struct emu_action *action, struct emu_task *task)
{
    (void)action;
    emu_task_finish(task);
}

static void free_object(struct emu_action *life)
{
    struct object *object = EMU_CONTAINER(life, struct object, life);
    emu_context_disown(&object->resource);
    jit_textures[object->slot] = NULL;
    lowest_free = object->slot < lowest_free ? object->slot : lowest_free;
    if (object->memory)
        emu_memory_release(object->memory);
    free(object);
}

static void destroy_resource(struct emu_resource *resource)
{
    free_object(&EMU_CONTAINER(resource, struct object, resource)->life);
}

enum status emu_texture_create(struct emu_context *context, const struct emu_texture_source *source,
                               unsigned long long *handle)
{
    struct object model = {.source = *source, .context = context, .life = {1, pass, free_object}};
    TRY(emu_texture_compile(&context->device->card, source, &model.texture, &model.memory));
    while (lowest_free < JIT_MAX_TEXTURES && jit_textures[lowest_free])
        lowest_free++;
    struct object *object = lowest_free < JIT_MAX_TEXTURES ? malloc(sizeof *object) : NULL;
    if (!object)
        return ST_NO_MEMORY;
    *object = model;
    if (object->memory)
        emu_memory_retain(object->memory);
    emu_context_own(context, &object->resource, destroy_resource);
    *handle = object->slot = lowest_free;
    jit_textures[object->slot] = &object->texture;
    return ST_OK;
}

static enum status find(unsigned long long handle, bool is_surface, struct object **object)
{
    *object = handle < JIT_MAX_TEXTURES ? (struct object *)jit_textures[handle] : NULL;
    if (!*object || (*object)->destroyed || (*object)->source.is_surface != is_surface)
        return refuse(ST_INVALID_VALUE, "%llu is not a %s", handle,
                      is_surface ? "surface" : "texture");
    return ST_OK;
}

enum status emu_texture_find(unsigned long long handle, bool is_surface,
                             const struct emu_texture_source **source)
{
    struct object *object = NULL;
    TRY(find(handle, is_surface, &object));
    *source = &object->source;
    return ST_OK;
}

enum status emu_texture_destroy(unsigned long long handle, bool is_surface)
{
    struct object *object = NULL;
    if (find(handle, is_surface, &object) != ST_OK)
        return ST_OK; /* as a GPU answers */
    struct emu_op op = {.kind = EMU_OP_ACTION, .action = &object->life};
    for (struct emu_stream *stream = LIST_FIRST(&object->context->busy_streams); stream;
         stream = LIST_NEXT(stream, busy_link))
        TRY(emu_enqueue(stream, &op));
    object->destroyed = true;
    emu_op_drop(&op);
    return ST_OK;
}
