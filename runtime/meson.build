runtime_sources = files(
  'batch.c',
  'call.c',
  'compilers/hooks.c',
  'compilers/nvjitlink.c',
  'compilers/nvrtc.c',
  'compilers/ptxas.c',
  'copy.c',
  'device.c',
  'driver/call.c',
  'driver/context.c',
  'driver/copy.c',
  'driver/device.c',
  'driver/exports.c',
  'driver/fill.c',
  'driver/function.c',
  'driver/graph.c',
  'driver/jit_options.c',
  'driver/launch.c',
  'driver/link.c',
  'driver/lookup.c',
  'driver/memory.c',
  'driver/module.c',
  'driver/primary.c',
  'driver/staged_launch.c',
  'driver/stream.c',
  'driver/texture.c',
  'driver/virtual.c',
  'entry/copy.c',
  'entry/lookup.c',
  'entry/overwrite.c',
  'entry/redirect.c',
  'entry/stand_in.c',
  'error.c',
  'event.c',
  'exports.c',
  'fill.c',
  'function.c',
  'graph/capture.c',
  'graph/exec.c',
  'graph/graph.c',
  'graph/memory.c',
  'graph/node.c',
  'graph/query.c',
  'graph/resolve.c',
  'graph/user_object.c',
  'launch.c',
  'library.c',
  'library_support.c',
  'managed.c',
  'memory.c',
  'peer.c',
  'pool.c',
  'properties.c',
  'register.c',
  'registry.c',
  'share.c',
  'stream.c',
  'symbol.c',
  'texture/array.c',
  'texture/copy.c',
  'texture/object.c',
  'trace.c',
)

# CUDA dictates the parameters here, needed or not.
runtime_lib = static_library('runtime', runtime_sources, dependencies: emu_dep, pic: true,
  c_args: '-Wno-unused-parameter')
runtime_dep = declare_dependency(link_with: runtime_lib, dependencies: emu_dep)

# These act on the whole process and wrap functions of the C library, so only the library has them.
preload_sources = files('entry/exec.c', 'entry/inherit.c', 'entry/preload.c', 'entry/sigmask.c')

# It starts threads and installs handlers, so it must stay mapped once loaded.
hostwarp_lib = shared_library('hostwarp', preload_sources, link_whole: runtime_lib,
  dependencies: emu_dep, link_args: '-Wl,-z,nodelete', install: true)

subdir('cudart')
subdir('driver')
