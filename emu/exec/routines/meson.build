emu_sources += files(
  'access.c',
  'async_copy.c',
  'atomic.c',
  'bulk.c',
  'atomic_halves.c',
  'collective.c',
  'conditional.c',
  'flight.c',
  'float.c',
  'integer.c',
  'line.c',
  'matrix.c',
  'mbarrier.c',
  'table.c',
  'microscale.c',
  'tensor.c',
  'warpgroup.c',
)

# Routines that exist once for each vector width. A kernel is bound to the one for its target.
routine_variants = []
foreach name, level : {'avx2': 'x86-64-v3', 'avx512': 'x86-64-v4'}
  routine_variants += static_library('routines_' + name, 'matrix_vector.c',
    c_args: ['-march=' + level, '-O3'], include_directories: root_include, pic: true)
endforeach

# Loops over lanes for the C compiler to vectorize. Results must not depend on the CPU's FMA.
routine_variants += static_library('routines_texture',
  'texture/footprint.c', 'texture/lookup.c', 'texture/objects.c', 'texture/surface.c',
  'texture/texel.c', 'texture/texels.c',
  c_args: ['-O3', '-fno-trapping-math', '-fno-math-errno', '-ffp-contract=off',
    '-mprefer-vector-width=512'],
  include_directories: root_include, pic: true)
routine_variants += static_library('routines_texture_avx2', 'texture/vector.c',
  c_args: ['-march=x86-64-v3', '-O3', '-ffp-contract=off'], include_directories: root_include,
  pic: true)
