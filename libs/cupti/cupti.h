/* What the files of the stand-in for CUPTI share.
 *
 * calls.c hears of each call of the API, and work.c of the device's work. Both make records, which
 * wait in buffers.c until the program's buffers can be asked for. */
#ifndef HOSTWARP_LIBS_CUPTI_CUPTI_H
#define HOSTWARP_LIBS_CUPTI_CUPTI_H

#include "include/activity.h"
#include "libs/common/stand_in.h"
#include "libs/cupti/records.h"

enum result {
#define RESULT(name, value) CUPTI_##name = (value),
#include "libs/cupti/results.def"
#undef RESULT
};

enum domain {
    DOMAIN_DRIVER = 1,
    DOMAIN_RUNTIME,
    DOMAIN_RESOURCE,
    DOMAIN_SYNCHRONIZE,
    DOMAIN_NVTX,
    DOMAIN_STATE,
    DOMAIN_COUNT
};
/* It leaves room for the ids of calls that are newer than we are. */
enum { ID_LIMIT = 1024 };

/* The call that a thread is in. */
struct frame {
    struct activity_call call;
    enum domain domain;
    uint32_t id, correlation;
    int result;
    bool recorded, has_subscriber;
    const char *function, *symbol;
    uint64_t start, subscribers_word;
};

/* Parameter `index` of a call whose parameters up to that one are all pointers. */
static inline void *frame_pointer(const struct frame *frame, size_t index)
{
    void *pointer = NULL;
    memcpy((void *)&pointer, frame->call.parameters + index * sizeof pointer, sizeof pointer);
    return pointer;
}

/* The call's name without "cuda" or "cu", since the two APIs name most things alike. */
static inline const char *frame_verb(const struct frame *frame)
{
    return frame->call.name + strcspn(frame->call.name, "ABCDEFGHIJKLMNOPQRSTUVWXYZ");
}

static inline bool starts_with(const char *text, const char *start)
{
    return strncmp(text, start, strlen(start)) == 0;
}

/* ---- result.c ---- */

/* Makes it the thread's last error, and returns it. */
enum result fail(enum result result);
#define REQUIRE(condition)                                                  \
    do {                                                                    \
        if (!(condition))                                                   \
            return stand_in_refuse(fail(CUPTI_INVALID_PARAMETER), __func__, \
                                   #condition " is false");                 \
    } while (0)
/* Fails for something that we lack, with a message unless `reported` is set already. */
enum result lack(atomic_bool *reported, const char *what, unsigned number);

/* ---- names.c ---- */

/* Sets the frame's domain, id and function. False for a call that CUPTI does not know. */
bool names_look_up(struct frame *frame);
/* A copy that lasts for good, as the names in records must. */
const char *names_keep(const char *name);

/* ---- calls.c ---- */

/* Has the runtime tell us what happens, from now on. */
enum result calls_listen(void);
/* The thread's call, or NULL. */
const struct frame *calls_current(void);
/* While it is set, the thread's calls go unseen. Returns what it was. */
bool calls_hide(bool hidden);

/* ---- activity.c ---- */

bool activity_is_enabled(enum kind kind);
bool activity_records_call(enum domain domain, uint32_t id);
uint64_t activity_now(void);
uint32_t activity_thread_id(void);
extern atomic_bool activity_times_queuing, activity_times_events;

/* ---- work.c ---- */

bool work_queued(struct activity_work *work);
void work_ended(const struct activity_work *work);

/* ---- buffers.c ---- */

/* These two never call the program. The second says that a record is on its way. */
void buffers_add(const void *record);
void buffers_expect(void);
/* Moves the waiting records into the program's buffers, unless another thread is doing that. */
void buffers_deliver(void);
/* Hands back what there is, and forgets the program's functions. */
void buffers_close(void);

/* ---- subscriber.c ---- */

bool subscriber_wants(enum domain domain, uint32_t id);
/* Does nothing unless it wants that callback. */
void subscriber_call(enum domain domain, uint32_t id, const void *data);
void subscriber_remove(void);

/* ---- resources.c ---- */

/* Tell the subscriber of what the call is about to destroy, and of what it has made. */
void resources_before(const struct frame *frame);
void resources_after(const struct frame *frame);
bool resources_has_callback(uint32_t id);

#endif
