subdir('ssa')
subdir('lower')
subdir('lanes')
subdir('passes')
subdir('interp')
subdir('cache')

# What is in every process: all but LLVM.
jit_needs = [ptx_dep, threads_dep, math_dep, cc.find_library('dl', required: false)]
jit_lib = static_library('jit', 'prepare.c', 'symbols.c', 'x86.c', ssa_sources, lower_sources,
  lanes_sources, pass_sources, interp_sources, cache_sources,
  dependencies: jit_needs, link_whole: interp_levels, pic: true)
jit_dep = declare_dependency(link_with: jit_lib, dependencies: jit_needs)

subdir('llvm')
