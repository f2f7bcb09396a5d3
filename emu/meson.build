emu_core_sources = files(
  'advice.c',
  'card.c',
  'context.c',
  'coverage.c',
  'device.c',
  'event.c',
  'handle.c',
  'heap.c',
  'host_call.c',
  'launch.c',
  'library.c',
  'lock.c',
  'machine.c',
  'mapping.c',
  'memory.c',
  'module.c',
  'occupancy.c',
  'op.c',
  'pool.c',
  'queue.c',
  'registered.c',
  'settings.c',
  'status.c',
  'stream.c',
  'submit.c',
  'task.c',
  'tools.c',
  'transfer.c',
  'turns.c',
  'verify.c',
  'wait.c',
  'word.c',
  'workers.c',
  'zone.c',
)
emu_sources = emu_core_sources
emu_needs = [jit_dep, threads_dep]
subdir('check')
subdir('exec')
subdir('graph')
subdir('share')
subdir('profile')
subdir('texture')
subdir('services')

emu_lib = static_library('emu', emu_sources, dependencies: emu_needs, pic: true)
emu_dep = declare_dependency(link_with: emu_lib, dependencies: emu_needs)
