foreach name : ['__init__.py', 'attention.py', 'capture.py', 'copying.py', 'host_view.py',
    'operands.py', 'operator.py', 'random.py', 'registry.py', 'twins.py']
  configure_file(input: name, output: name, copy: true,
    install_dir: stand_in_dir / '_hostwarp/pytorch')
endforeach
