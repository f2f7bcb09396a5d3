/* Records are numbered on a board in shared memory, and those who wait poll it. */
#include "emu/share/event.h"

#include "emu/device/lock.h"

#include <errno.h>
#include <signal.h>
#include <stdatomic.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <time.h>
#include <unistd.h>

/* Records in different streams can be reached out of order, so each has its own slot. */
enum { SLOTS = 255 };

struct board {
    _Atomic uint64_t latest;
    struct slot {
        _Atomic uint64_t reached;
        _Atomic pid_t recorder;
    } slots[SLOTS];
};

struct emu_shared_event {
    unsigned references;
    struct board *board;
    int file; /* -1 unless this process exported it */
    struct emu_ticket ticket;
};

/* A stream's part in one record. */
struct turn {
    struct emu_action action;
    struct emu_shared_event *shared;
    uint64_t record;
};

void emu_shared_event_release(struct emu_shared_event *shared)
{
    if (--shared->references)
        return;
    emu_file_unmap(shared->board, sizeof *shared->board);
    if (shared->file >= 0)
        close(shared->file);
    free(shared);
}

/* A process that has ended holds nobody up. */
static bool is_reached(const struct board *board, uint64_t record)
{
    const struct slot *slot = &board->slots[record % SLOTS];
    return slot->reached >= record || (kill(slot->recorder, 0) != 0 && errno == ESRCH);
}

bool emu_shared_event_reached(const struct emu_shared_event *shared)
{
    return is_reached(shared->board, shared->board->latest);
}

static void poll_unlocked(const struct board *board, uint64_t record,
                          const struct emu_context *context)
{
    EMU_ASSERT_UNLOCKED();
    static const struct timespec pause = {.tv_nsec = 50000};
    while (!__atomic_load_n(&context->fault, __ATOMIC_RELAXED) && !is_reached(board, record))
        nanosleep(&pause, NULL);
}

void emu_shared_event_await(struct emu_shared_event *shared, const struct emu_context *context)
{
    EMU_ASSERT_LOCKED();
    uint64_t record = shared->board->latest;
    shared->references++;
    emu_unlock();
    poll_unlocked(shared->board, record, context);
    emu_lock();
    emu_shared_event_release(shared);
}

static void publish(const struct turn *turn)
{
    _Atomic uint64_t *reached = &turn->shared->board->slots[turn->record % SLOTS].reached;
    uint64_t seen = *reached;
    while (seen < turn->record && !atomic_compare_exchange_weak(reached, &seen, turn->record))
        continue;
}

static void start_record(struct emu_action *action, struct emu_task *task)
{
    publish(EMU_CONTAINER(action, struct turn, action));
    emu_task_finish(task);
}

static void destroy_turn(struct turn *turn)
{
    emu_shared_event_release(turn->shared);
    free(turn);
}

/* It publishes too, for a record that could not be queued. */
static void end_record(struct emu_action *action)
{
    struct turn *turn = EMU_CONTAINER(action, struct turn, action);
    publish(turn);
    destroy_turn(turn);
}

static bool is_turn_reached(const void *data)
{
    const struct turn *turn = data;
    return is_reached(turn->shared->board, turn->record);
}

static void end_wait(void *stream, enum status fault, void *turn)
{
    (void)stream, (void)fault;
    emu_lock();
    destroy_turn(turn);
    emu_unlock();
}

enum status emu_shared_event_enqueue(struct emu_stream *stream, const struct emu_op *op)
{
    struct emu_shared_event *shared = op->event->shared;
    uint64_t latest = shared->board->latest;
    if (op->kind == EMU_OP_WAIT_EVENT && is_reached(shared->board, latest))
        return ST_OK;
    struct turn *turn = malloc(sizeof *turn);
    if (!turn)
        return ST_NO_MEMORY;
    *turn = (struct turn){{1, start_record, end_record}, shared, latest};
    shared->references++;
    if (op->kind == EMU_OP_RECORD) {
        do
            shared->board->slots[(latest + 1) % SLOTS].recorder = getpid();
        while (!atomic_compare_exchange_weak(&shared->board->latest, &latest, latest + 1));
        turn->record = latest + 1;
        return emu_enqueue_action(stream, &turn->action);
    }
    struct emu_op wait = {
        .kind = EMU_OP_HOST,
        .host = {.callback = end_wait, .data = turn, .is_ready = is_turn_reached}};
    enum status status = emu_enqueue(stream, &wait);
    if (status != ST_OK)
        destroy_turn(turn);
    return status; /* NOLINT(clang-analyzer-unix.Malloc): the host call frees it */
}

/* Takes over the board and the file, whatever the result. */
static enum status attach(struct emu_event *event, struct emu_shared_event model)
{
    if (!(event->shared = malloc(sizeof model))) {
        emu_file_unmap(model.board, sizeof *model.board);
        if (model.file >= 0)
            close(model.file);
        return ST_NO_MEMORY;
    }
    *event->shared = model;
    event->shared->references = 1;
    return ST_OK;
}

static enum status share(struct emu_event *event)
{
    struct emu_shared_event model = {
        .ticket = {.kind = EMU_TICKET_EVENT, .size = sizeof(struct board)}};
    TRY(emu_file_create(sizeof(struct board), &model.file));
    model.board =
        mmap(NULL, sizeof(struct board), PROT_READ | PROT_WRITE, MAP_SHARED, model.file, 0);
    if (model.board == MAP_FAILED) {
        close(model.file);
        return ST_NO_MEMORY;
    }
    TRY(attach(event, model));
    TRY(emu_file_describe(model.file, &event->shared->ticket));
    /* Other processes see an earlier record as lying at its stream's present end. */
    struct emu_op record = {.kind = EMU_OP_RECORD, .event = event};
    return emu_point_reached(event->point) ? ST_OK
                                           : emu_shared_event_enqueue(event->point.stream, &record);
}

enum status emu_event_export(struct emu_event *event, struct emu_ticket *ticket)
{
    if (!(event->flags & cudaEventInterprocess))
        return refuse(ST_INVALID_HANDLE, "the event was not created with cudaEventInterprocess");
    if (!event->shared)
        TRY(share(event));
    if (event->shared->file < 0)
        return refuse(ST_INVALID_HANDLE, "the event is another process's");
    *ticket = event->shared->ticket;
    return ST_OK;
}

enum status emu_event_import(struct emu_context *context, const struct emu_ticket *ticket,
                             struct emu_event **result)
{
    if (ticket->offset || ticket->size != sizeof(struct board))
        return refuse(ST_MAP_FAILED, "the handle is not an event's");
    TRY(emu_event_create(context, cudaEventInterprocess | cudaEventDisableTiming, result));
    void *board = NULL;
    enum status status = emu_file_map(ticket, EMU_TICKET_EVENT, &board);
    if (status == ST_OK)
        status = attach(*result, (struct emu_shared_event){1, board, -1, *ticket});
    if (status != ST_OK)
        emu_event_destroy(*result);
    return status;
}
