foreach name : ['__init__.py', 'checking.py', 'cupy_lines.py', 'extensions.py', 'imports.py',
    'jax_cache.py', 'pytest_plugin.py', 'runtime.py', 'start.py', 'triton_tools.py',
    'users.py']
  configure_file(input: name, output: name, copy: true, install_dir: stand_in_dir / '_hostwarp')
endforeach
subdir('pytorch')
