# Stand-ins for NVIDIA's libraries. Each is built if what it stands on is installed, unless an
# option says otherwise.
stand_in_common = static_library('stand_in',
  files('common/lib_op.c', 'common/number.c', 'common/stand_in.c'), dependencies: base_dep, pic: true)
loader_dep = cc.find_library('dl')
# The libraries do no more than a GPU does about infinities in a complex product.
arithmetic = cc.get_supported_arguments('-fcx-fortran-rules')

# For each library: its sources, and the release that each soname stands for, with its runtime's.
stand_ins = {}

# OpenBLAS is opened at first use, so only its presence matters here.
if dependency('openblas', required: get_option('cublas')).found()
  blas_shared = files('blas/compute.c', 'blas/long_sum.c', 'blas/openblas.c', 'blas/status.c')
  blas_releases = {'11': ['11,11,3', 11080], '12': ['12,9,1', 12090], '13': ['13,1,0', 13000]}
  stand_ins += {
    'cublas': [blas_shared + files('blas/access.c', 'blas/arguments.c', 'blas/call.c',
      'blas/check.c', 'blas/factor.c', 'blas/gemm.c', 'blas/handle.c', 'blas/level1.c',
      'blas/level2.c', 'blas/level3.c', 'blas/missing.c', 'blas/product.c', 'blas/reduce.c',
      'blas/transfer.c'), blas_releases],
    'cublasLt': [blas_shared + files('blaslt/descriptors.c', 'blaslt/epilogue.c',
      'blaslt/library.c', 'blaslt/matmul.c', 'blaslt/missing.c', 'blaslt/rules.c',
      'blaslt/transform.c', 'blaslt/view.c'), blas_releases],
  }
endif

# KISS FFT's doubles and Boost's Sobol' table are C++ headers, each behind a few lines of glue.
foreach name, header : {'cufft': 'kissfft/kissfft.hh', 'curand': 'boost/random/sobol.hpp'}
  wanted = get_option(name)
  set_variable('builds_' + name, add_languages('cpp', native: false, required: wanted)
    and meson.get_compiler('cpp').has_header(header, required: wanted))
endforeach

if builds_cufft
  stand_ins += {'cufft': [files('fft/devices.c', 'fft/execute.c', 'fft/handle.c', 'fft/kiss.cpp',
    'fft/line.c', 'fft/missing.c', 'fft/planning.c', 'fft/transform.c'),
    {'10': ['10,9,0', 11080], '11': ['11,4,1', 12090], '12': ['12,0,0', 13000]}]}
endif

if builds_curand
  stand_ins += {'curand': [files('rand/fill.c', 'rand/generator.c', 'rand/missing.c',
    'rand/mrg32k3a.c', 'rand/mtgp32.c', 'rand/mtgp32_table.c', 'rand/philox.c', 'rand/poisson.c',
    'rand/sobol.c', 'rand/sobol_table.cpp', 'rand/xorwow.c'),
    {'10': ['10,4,0', 13000]}]}
endif

# As for libcudart.so, each is built under another name and copied. The first two paths find our
# libcudart.so.13 and libhostwarp.so once it is installed, and the others in a build tree.
foreach name, parts : stand_ins
  objects = static_library(name + '_parts', parts[0], c_args: arithmetic,
    cpp_args: arithmetic + ['-fvisibility=hidden'], include_directories: root_include, pic: true)
  foreach major, release : parts[1]
    soname = 'lib@0@.so.@1@'.format(name, major)
    version_script = configure_file(input: 'stand_in.map.in', output: soname + '.map',
      configuration: {'SONAME': soname})
    built = shared_module('@0@_@1@'.format(name, major), 'common/version.c',
      c_args: ['-DLIBRARY_VERSION=' + release[0], '-DRUNTIME_VERSION=@0@'.format(release[1])],
      # Queued work and graphs call into it, so it must stay mapped.
      link_args: ['-Wl,-soname,' + soname, '-Wl,-z,nodelete', '-Wl,-Bsymbolic-functions',
        '-Wl,--version-script=' + meson.current_build_dir() / soname + '.map',
        '-Wl,--no-as-needed', cudart_libs[2].full_path(), '-Wl,--as-needed'],
      build_rpath: '$ORIGIN:$ORIGIN/..:$ORIGIN/../runtime/cudart',
      link_depends: [version_script, cudart_libs[2]],
      link_whole: objects,
      link_with: [stand_in_common, hostwarp_lib],
      dependencies: [base_dep, math_dep, threads_dep, loader_dep])
    custom_target(soname, input: built, output: soname,
      command: ['cp', '--remove-destination', '@INPUT@', '@OUTPUT@'],
      install: true, install_dir: stand_in_dir)
  endforeach
endforeach

summary('Stand-ins', stand_ins.keys(), list_sep: ' ')
