# Stand-ins for NVIDIA's libraries, from the rows of include/stand_ins.def. Each is built if what it
# stands on is installed, unless an option says otherwise.
stand_in_common = static_library('stand_in',
  files('common/lib_op.c', 'common/number.c', 'common/openblas.c', 'common/stand_in.c'),
  dependencies: base_dep, pic: true)
loader_dep = cc.find_library('dl')
# The libraries do no more than a GPU does about infinities in a complex product.
arithmetic = cc.get_supported_arguments('-fcx-fortran-rules')

# A folder's meson.build adds its name here if it can be built, with these keys:
#   sources; dependencies (optional); exports (optional: patterns, by default the library's name*)
stand_ins = {}
visited = []
table = '../include/stand_ins.def'
# This has meson read the table again when it changes.
configure_file(input: table, output: 'stand_ins.def', copy: true)

foreach line : import('fs').read(table).split('\n')
  if not line.startswith('STAND_IN(')
    continue
  endif
  row = line.split('(')[1].split(')')[0].split(', ')
  folder = row[0]
  if folder not in visited
    visited += folder
    subdir(folder)
    if folder in stand_ins
      parts = stand_ins[folder]
      objects = static_library(folder + '_parts', parts['sources'], c_args: arithmetic,
        cpp_args: arithmetic + ['-fvisibility=hidden'], include_directories: root_include,
        dependencies: parts.get('dependencies', []), pic: true)
    endif
  endif
  if folder not in stand_ins
    continue
  endif

  # As for libcudart.so, each is built under another name and copied. The first two paths find our
  # libcudart.so.13 and libhostwarp.so once it is installed, and the others in a build tree.
  soname = 'lib@0@.so.@1@'.format(row[1], row[2])
  version_script = configure_file(input: 'stand_in.map.in', output: soname + '.map',
    configuration: {'SONAME': soname, 'EXPORTS': '; '.join(parts.get('exports', [row[1] + '*']))})
  built = shared_module('@0@_@1@'.format(row[1], row[2]), 'common/version.c',
    c_args: ['-DLIBRARY_VERSION=' + ','.join([row[3], row[4], row[5]]), '-DRUNTIME_VERSION=' + row[6]],
    # Queued work and graphs call into it, so it must stay mapped.
    link_args: ['-Wl,-soname,' + soname, '-Wl,-z,nodelete', '-Wl,-Bsymbolic-functions',
      '-Wl,--version-script=' + meson.current_build_dir() / soname + '.map',
      '-Wl,--no-as-needed', cudart_libs[2].full_path(), '-Wl,--as-needed'],
    build_rpath: '$ORIGIN:$ORIGIN/..:$ORIGIN/../runtime/cudart',
    link_depends: [version_script, cudart_libs[2]],
    link_whole: objects,
    link_with: [stand_in_common, hostwarp_lib],
    dependencies: [base_dep, math_dep, threads_dep, loader_dep, parts.get('dependencies', [])])
  custom_target(soname, input: built, output: soname,
    command: ['cp', '--remove-destination', '@INPUT@', '@OUTPUT@'],
    install: true, install_dir: stand_in_dir)
endforeach

summary('Stand-ins', stand_ins.keys(), list_sep: ' ')
