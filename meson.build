project('hostwarp', 'c',
  version: '0.1.0',
  meson_version: '>=0.61',
  default_options: ['c_std=gnu17', 'warning_level=2', 'buildtype=debugoptimized'])

cc = meson.get_compiler('c')
add_project_arguments('-D_GNU_SOURCE', '-fvisibility=hidden', language: 'c')
# The kernel cache tells builds apart by their ids.
add_project_link_arguments('-Wl,--build-id', language: 'c')
root_include = include_directories('.')

threads_dep = dependency('threads')
math_dep = cc.find_library('m')

subdir('base')
subdir('ptx')
subdir('jit')
subdir('emu')
subdir('runtime')
subdir('nvml')
subdir('libs')
subdir('python')
subdir('cli')
subdir('packaging')

check_dep = dependency('check', required: get_option('tests'))
if check_dep.found()
  subdir('tests/unit')
  subdir('tests/runtime')
endif
