# What other tools need to find hostwarp. Each file takes its paths from its own place, so that the
# prefix can be moved.
paths = configuration_data({
  'VERSION': meson.project_version(),
  'LIBDIR_TO_BINDIR': run_command(relative_path, bindir, libdir, check: true).stdout().strip(),
})

configure_file(input: 'hostwarp.pc.in', output: 'hostwarp.pc', configuration: paths,
  install_dir: get_option('libdir') / 'pkgconfig')

cmake_dir = get_option('libdir') / 'cmake/hostwarp'
foreach name : ['hostwarp-config.cmake', 'hostwarp-config-version.cmake']
  configure_file(input: name + '.in', output: name, configuration: paths, format: 'cmake@',
    install_dir: cmake_dir)
endforeach
install_data('hostwarp-ctest.cmake', install_dir: cmake_dir)

foreach kind, place : {
  'man': [get_option('mandir') / 'man1', 'hostwarp.1'],
  'bash': [get_option('datadir') / 'bash-completion/completions', 'hostwarp'],
  'zsh': [get_option('datadir') / 'zsh/site-functions', '_hostwarp'],
}
  custom_target('hostwarp-' + kind, command: [describe_exe, kind], capture: true, output: place[1],
    install: true, install_dir: place[0])
endforeach

doc_dir = get_option('datadir') / 'doc/hostwarp'
install_data('../README.md', '../CHANGELOG.md', install_dir: doc_dir)
install_subdir('../docs', install_dir: doc_dir)
install_subdir('../samples', install_dir: doc_dir)
