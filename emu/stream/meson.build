emu_core_sources += files(
  'event.c',
  'host_call.c',
  'library_call.c',
  'op.c',
  'queue.c',
  'stream.c',
  'submit.c',
  'task.c',
  'turns.c',
  'wait.c',
  'word.c',
  'workers.c',
)
