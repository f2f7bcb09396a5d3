foreach name : ['__init__.py', 'capture.py', 'copying.py', 'host_view.py', 'layouts.py',
    'operands.py', 'operator.py', 'random.py', 'registry.py']
  configure_file(input: name, output: name, copy: true,
    install_dir: stand_in_dir / '_hostwarp/pytorch')
endforeach
subdir('twins')
