# The runtime API, called from C. These run kernels, so they need the compiler.
runtime_test_deps = [runtime_dep, declare_dependency(link_with: unit_lib), check_dep]
foreach part : ['calls', 'devices', 'endurance', 'handles', 'ledger', 'streams']
  test(part,
    executable('test_' + part, 'test_' + part + '.c', dependencies: runtime_test_deps,
      build_by_default: false),
    depends: compiler_exe, timeout: 120)
endforeach

# tests/e2e/test_sanitizers.py builds and runs these, so that a plain build does not pay for them.
# Only the API and the device core are built with a sanitizer, which cannot follow the scheduler
# from one warp's stack to the next.
sanitized = {
  'thread': {'threads': [], 'streams': []},
  'address': {'calls': [], 'threads': [], 'streams': [],
    'unwinding': ['-Wl,--wrap=malloc,--wrap=calloc,--wrap=realloc']},
}
foreach sanitizer, parts : get_option('b_sanitize') == 'none' ? sanitized : {}
  flag = '-fsanitize=' + sanitizer
  core = static_library(sanitizer, emu_core_sources, runtime_sources, dependencies: emu_dep,
    c_args: [flag, '-Wno-unused-parameter'], override_options: ['optimization=0'],
    build_by_default: false)
  foreach part, link_args : parts
    executable(part + '_' + sanitizer, 'test_' + part + '.c', c_args: flag,
      link_args: [flag, link_args], link_whole: core, link_with: unit_lib,
      dependencies: [emu_dep, check_dep], build_by_default: false)
  endforeach
endforeach
