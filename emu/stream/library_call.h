/* A library's call in a stream; include/library_support.h has the contract of each function. */
#ifndef HOSTWARP_EMU_STREAM_LIBRARY_CALL_H
#define HOSTWARP_EMU_STREAM_LIBRARY_CALL_H

#include "emu/stream/task.h"

/* For one that has come to the head of its stream. */
void emu_library_call_start(struct emu_task *task);
/* Without the lock. Returns the call's fault. */
enum status emu_library_call_run(struct emu_task *task);

/* A call that this thread runs itself. The first may unlock. */
enum status emu_library_call_begin(struct emu_stream *stream, const char *name);
void emu_library_call_end(enum status fault);

/* For the program's own code, which works in device memory until it lowers the count. This waits
 * until the stream is idle, though the host is not taken to know that. It may unlock. */
enum status emu_host_work_enter(struct emu_stream *stream);
extern _Atomic unsigned emu_host_work_count;

/* The rest are called without the lock. This is the call that the thread works on, or NULL. */
struct emu_task *emu_library_call_running(void);
void emu_library_call_share(size_t count, void (*run)(void *data, size_t piece), void *data);
void emu_library_call_take_workers(void);

#endif
