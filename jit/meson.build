subdir('routines')
subdir('ir')
subdir('emit')
subdir('lower')
subdir('lanes')
subdir('passes')
subdir('interp')
subdir('cache')

# What is in every process: all but LLVM.
jit_needs = [ptx_dep, threads_dep, math_dep, cc.find_library('dl', required: false)]
jit_lib = static_library('jit', 'prepare.c', 'services.c', 'x86.c', ir_sources, emit_sources,
  lower_sources, lanes_sources, pass_sources, interp_sources, cache_sources, routine_sources,
  dependencies: jit_needs, link_whole: routine_variants + interp_levels, pic: true)
jit_dep = declare_dependency(link_with: jit_lib, dependencies: jit_needs)
ir_dep = jit_dep

subdir('llvm')
