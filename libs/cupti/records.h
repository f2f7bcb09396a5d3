/* CUPTI's activity records. Each release has only added members at the end, and a program steps
 * through a buffer with cuptiActivityGetNextRecord. So the longest form suits CUDA 12 and 13. */
#ifndef HOSTWARP_LIBS_CUPTI_RECORDS_H
#define HOSTWARP_LIBS_CUPTI_RECORDS_H

#include <stdint.h>

enum kind {
    KIND_COPY = 1,
    KIND_FILL = 2,
    KIND_KERNEL = 3,
    KIND_DRIVER = 4,
    KIND_RUNTIME = 5,
    KIND_CONCURRENT_KERNEL = 10,
    KIND_NAME = 11,
    KIND_MARKER = 12,
    KIND_MARKER_DATA = 13,
    KIND_OVERHEAD = 17,
    KIND_PEER_COPY = 22,
    KIND_EVENT = 36,
    KIND_WAIT = 38,
    KIND_EXTERNAL = 39,
    KIND_LIMIT = 64,
};

struct call_record {
    enum kind kind;
    uint32_t id;
    uint64_t start, end;
    uint32_t process, thread, correlation, result;
};

struct external_record {
    enum kind kind;
    uint32_t external_kind;
    uint64_t external_id;
    uint32_t correlation, reserved;
};

struct kernel_record {
    enum kind kind;
    uint8_t cache_config, shared_config;
    uint16_t registers;
    uint32_t global_cache[2];
    uint64_t start, end, completed;
    uint32_t device, context, stream;
    uint32_t grid[3], block[3];
    uint32_t static_shared, dynamic_shared, local, old_local_total, correlation;
    uint64_t grid_id;
    const char *name;
    void *reserved;
    uint64_t queued, submitted;
    uint8_t launch_type, carveout[2], padding;
    uint32_t shared_executed;
    uint64_t node;
    uint32_t shared_limit, graph;
    void *access_window;
    uint32_t channel[2], cluster[3], cluster_policy;
    uint64_t local_total;
    uint32_t cluster_limits[2];
    uint8_t device_launched[8];
    int32_t priority;
    uint32_t newer[7];
};

struct copy_record {
    enum kind kind;
    uint8_t direction, from, to, flags;
    uint64_t bytes, start, end;
    uint32_t device, context, stream, correlation, runtime_correlation, padding;
    void *reserved;
    uint64_t node;
    uint32_t graph, channel[2], device_launched;
    uint64_t count, newer[2];
};

struct peer_copy_record {
    enum kind kind;
    uint8_t direction, from, to, flags;
    uint64_t bytes, start, end;
    uint32_t device, context, stream;
    uint32_t from_device, from_context, to_device, to_context, correlation;
    void *reserved;
    uint64_t node;
    uint32_t graph, channel[2], newer[5];
};

struct fill_record {
    enum kind kind;
    uint32_t value;
    uint64_t bytes, start, end;
    uint32_t device, context, stream, correlation;
    uint16_t flags, memory;
    uint32_t padding;
    void *reserved;
    uint64_t node;
    uint32_t graph, channel[2], device_launched;
    uint64_t newer[2];
};

struct event_record {
    enum kind kind;
    uint32_t correlation, context, stream, event, padding, device, more_padding;
    void *reserved;
    uint64_t time, record;
};

struct wait_record {
    enum kind kind;
    enum wait_type { WAIT_FOR_EVENT = 1, WAIT_IN_STREAM, WAIT_FOR_STREAM, WAIT_FOR_CONTEXT } type;
    uint64_t start, end;
    uint32_t correlation, context, stream, event;
    uint64_t record;
    uint32_t result, padding;
};

#endif
