# The sanitized tests build the core again.
emu_core_sources = []
emu_sources = []
emu_needs = [jit_dep, threads_dep]
subdir('device')
subdir('memory')
subdir('stream')
subdir('exec')
subdir('graph')
subdir('share')
subdir('texture')
subdir('services')
subdir('tools')

emu_lib = static_library('emu', emu_core_sources, emu_sources, dependencies: emu_needs,
  link_whole: routine_variants, pic: true)
emu_dep = declare_dependency(link_with: emu_lib, dependencies: emu_needs)
