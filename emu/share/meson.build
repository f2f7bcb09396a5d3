emu_sources += files(
  'event.c',
  'file.c',
  'ledger.c',
  'memory.c',
  'store.c',
)
