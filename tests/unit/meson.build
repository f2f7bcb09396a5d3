# Each part is test_PART.c; see unit.h. `meson test` builds them.
unit_parts = [
  'cache',
  'cubin',
  'device_heap',
  'fatbin',
  'interp',
  'lanes',
  'limits',
  'link',
  'loader',
  'origin',
  'parser',
  'passes',
  'shapes',
  'sweeps',
  'texels',
  'trial',
  'variants',
]

unit_object = custom_target('object', input: 'object.c', output: 'object.o',
  command: [cc.cmd_array(), '-c', '-O1', '-fPIC', '-fno-stack-protector', '-U_FORTIFY_SOURCE',
    '@INPUT@', '-o', '@OUTPUT@'])
unit_args = '-DOBJECT_PATH="@0@"'.format(unit_object.full_path())
unit_lib = static_library('unit', 'unit.c', dependencies: [base_dep, check_dep],
  build_by_default: false)
unit_dep = declare_dependency(link_with: unit_lib, dependencies: [emu_dep, check_dep])

foreach part : unit_parts
  test(part,
    executable('test_' + part, 'test_' + part + '.c', c_args: unit_args, dependencies: unit_dep,
      build_by_default: false),
    depends: unit_object, timeout: 120)
endforeach
foreach level : ['avx2', 'avx512']
  test('tile_' + level,
    executable('test_tile_' + level, 'test_tile.c', dependencies: unit_dep, build_by_default: false,
      c_args: level == 'avx512' ? ['-DWIDE=1'] : ['-DWIDE=0']),
    timeout: 120)
endforeach
add_test_setup('validated', env: {'HOSTWARP_DEBUG': 'validate'}, is_default: true)
