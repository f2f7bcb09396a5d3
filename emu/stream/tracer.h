/* Follows the device's work for a profiler in the program itself. Unlike emu/observer.h, it can
 * start at any time, and beside a tool. Its functions hold the lock. */
#ifndef HOSTWARP_EMU_STREAM_TRACER_H
#define HOSTWARP_EMU_STREAM_TRACER_H

struct emu_exec;
struct emu_graph;
struct emu_node;
struct emu_task;

struct emu_tracer {
    /* The other two follow only if the first has set the task's `trace`. */
    void (*task_queued)(struct emu_task *task);
    void (*task_started)(struct emu_task *task);
    void (*task_ended)(struct emu_task *task);
    void (*graph_launched)(struct emu_exec *exec);
    /* What is queued next is this node's, until it is called with NULL. */
    void (*node_chosen)(const struct emu_graph *root, const struct emu_node *node);
};

/* NULL until a profiler starts, and then it never changes. */
extern const struct emu_tracer *_Atomic emu_tracer;

#define EMU_TRACES() __builtin_expect(emu_tracer != NULL, 0)
#define EMU_TRACE(callback, ...) (EMU_TRACES() ? emu_tracer->callback(__VA_ARGS__) : (void)0)

#endif
