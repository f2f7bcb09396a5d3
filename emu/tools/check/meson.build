emu_sources += files(
  'access.c',
  'async.c',
  'cluster.c',
  'host.c',
  'meeting.c',
  'order.c',
  'pages.c',
  'race.c',
  'records.c',
  'report.c',
  'setup.c',
  'sync.c',
)
