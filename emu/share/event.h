/* Events that several processes record and wait for. */
#ifndef HOSTWARP_EMU_SHARE_EVENT_H
#define HOSTWARP_EMU_SHARE_EVENT_H

#include "emu/share/file.h"
#include "emu/stream/event.h"

enum status emu_event_export(struct emu_event *event, struct emu_ticket *ticket);
enum status emu_event_import(struct emu_context *context, const struct emu_ticket *ticket,
                             struct emu_event **result);

/* ---- For the queue and for events, if the event is `shared` ---- */

/* Queues the other processes' part in a record or a wait, which must follow at once. */
enum status emu_shared_event_enqueue(struct emu_stream *stream, const struct emu_op *op);
/* Whether the latest record in any process has been reached. The second may unlock. */
bool emu_shared_event_reached(const struct emu_shared_event *shared);
void emu_shared_event_await(struct emu_shared_event *shared, const struct emu_context *context);
void emu_shared_event_release(struct emu_shared_event *shared);

#endif
