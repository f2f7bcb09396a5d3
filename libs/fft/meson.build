# KISS FFT's doubles are a C++ header, behind a few lines of glue.
if (add_languages('cpp', native: false, required: get_option('cufft'))
    and meson.get_compiler('cpp').has_header('kissfft/kissfft.hh', required: get_option('cufft')))
  stand_ins += {'fft': {'exports': ['cufft*', '__cufft*'], 'sources': files('devices.c', 'execute.c',
    'handle.c', 'kiss.cpp', 'line.c', 'missing.c', 'planning.c', 'transform.c')}}
endif
