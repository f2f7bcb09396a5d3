# KISS FFT takes vectors for its numbers only as a C++ template, behind a few lines of glue.
if (add_languages('cpp', native: false, required: get_option('cufft'))
    and meson.get_compiler('cpp').has_header('kissfft/kissfft.hh', required: get_option('cufft')))
  group_code = []
  foreach real, lanes : {'float': 8, 'double': 4}
    foreach instructions : ['sse2', 'avx2']
      variant = real + '_' + instructions
      # No vector is passed from one variant to another, so how they would pass one does not matter.
      flags = arithmetic + ['-DREAL=' + real, '-DLANES=@0@'.format(lanes), '-DVARIANT=' + variant,
        '-m' + instructions, '-Wno-psabi', '-fvisibility=hidden']
      group_code += static_library('fft_' + variant, 'group.c', 'kiss.cpp', c_args: flags,
        cpp_args: flags, override_options: ['cpp_std=gnu++17'], include_directories: root_include,
        pic: true)
    endforeach
  endforeach
  stand_ins += {'fft': {'exports': ['cufft*', '__cufft*'],
    'dependencies': [declare_dependency(link_with: group_code)],
    'sources': files('access.c', 'devices.c', 'execute.c', 'handle.c', 'line.c', 'long_line.c',
      'missing.c', 'plan.c', 'planning.c', 'roots.c', 'transform.c')}}
endif
