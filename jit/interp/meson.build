interp_sources = files('control.c', 'translate.c')

# The steps on vectors exist once for each level of processor. They must round as they are written.
interp_levels = []
foreach name, level : {'baseline': 'x86-64', 'avx2': 'x86-64-v3', 'avx512': 'x86-64-v4'}
  interp_levels += static_library('steps_' + name, 'arithmetic.c', 'memory.c', 'movement.c', 'x86.c',
    c_args: ['-DSTEP_LEVEL=' + name, '-march=' + level, '-O3', '-fopenmp-simd', '-ffp-contract=off',
      '-fno-math-errno', '-fno-trapping-math', '-mprefer-vector-width=512'],
    include_directories: root_include, pic: true)
endforeach
