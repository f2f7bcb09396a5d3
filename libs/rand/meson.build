# Boost's Sobol' table is a C++ header, behind a few lines of glue.
if (add_languages('cpp', native: false, required: get_option('curand'))
    and meson.get_compiler('cpp').has_header('boost/random/sobol.hpp', required: get_option('curand')))
  stand_ins += {'rand': {'sources': files('directions.c', 'fill.c', 'generator.c', 'missing.c',
    'mrg32k3a.c', 'mt19937.c', 'mtgp32.c', 'mtgp32_table.c', 'philox.c', 'poisson.c', 'sobol.c',
    'sobol_table.cpp', 'toolkit.c', 'xorwow.c')}}
endif
