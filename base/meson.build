base_lib = static_library('base',
  files('arena.c', 'debug.c', 'demangle.c', 'elf_file.c', 'failure.c', 'io.c', 'number.c', 'origin.c', 'thread.c',
    'suppression.c'),
  include_directories: root_include, pic: true)
base_dep = declare_dependency(link_with: base_lib, include_directories: root_include)
