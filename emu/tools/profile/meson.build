emu_sources += files(
  'kernel.c',
  'meter.c',
  'profile.c',
  'request.c',
  'segment.c',
  'step.c',
  'timeline.c',
  'trace.c',
)
nvtx_sources = files('nvtx.c', 'segment.c')
