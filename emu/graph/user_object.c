#include "emu/graph/user_object.h"

#include "emu/device/handle.h"

#include <pthread.h>

enum status emu_user_object_create(void (*destroy)(void *data), void *data, unsigned references,
                                   struct emu_user_object **result)
{
    struct emu_user_object *object = malloc(sizeof *object);
    void *handle = object ? emu_handle_create(EMU_HANDLE_USER_OBJECT, object) : NULL;
    if (!handle) {
        free(object);
        return ST_NO_MEMORY;
    }
    *object = (struct emu_user_object){
        .references = references, .handle = handle, .destroy = destroy, .data = data};
    *result = object;
    return ST_OK;
}

enum status emu_user_object_find(const void *handle, struct emu_user_object **object)
{
    *object = emu_handle_find(EMU_HANDLE_USER_OBJECT, handle);
    return *object ? ST_OK : refuse(ST_INVALID_VALUE, "%p is not a user object", handle);
}

static void *run_destructor(void *argument)
{
    struct emu_user_object *object = argument;
    object->destroy(object->data);
    free(object);
    return NULL;
}

enum status emu_user_object_release(struct emu_user_object *object, uint64_t count)
{
    if (count > object->references - object->held)
        return refuse(ST_INVALID_VALUE, "the program has fewer references than that");
    if ((object->references -= count))
        return ST_OK;
    emu_handle_release(object->handle);
    pthread_t thread;
    if (pthread_create(&thread, NULL, run_destructor, object) != 0) {
        free(object);
        return report(ST_OPERATING_SYSTEM, "cannot start a thread to destroy a user object");
    }
    pthread_detach(thread);
    return ST_OK;
}

static struct emu_holding *holding_of(const struct emu_graph *graph,
                                      const struct emu_user_object *object)
{
    for (size_t i = 0; i < graph->holding_count; i++)
        if (graph->holdings[i].object == object)
            return &graph->holdings[i];
    return NULL;
}

enum status emu_graph_hold(struct emu_graph *graph, struct emu_user_object *object, uint64_t count)
{
    struct emu_holding *holding = holding_of(graph, object);
    if (!holding) {
        TRY(EMU_GROW(graph->holdings, graph->holding_count));
        holding = &graph->holdings[graph->holding_count++];
        *holding = (struct emu_holding){.object = object};
    }
    holding->count += count;
    object->references += count;
    object->held += count;
    return ST_OK;
}

enum status emu_graph_let_go(struct emu_graph *graph, struct emu_user_object *object,
                             uint64_t count)
{
    struct emu_holding *holding = holding_of(graph, object);
    if (!holding || holding->count < count)
        return refuse(ST_INVALID_VALUE, "the graph has fewer references than that");
    if (!(holding->count -= count))
        *holding = graph->holdings[--graph->holding_count];
    object->held -= count;
    return emu_user_object_release(object, count);
}
