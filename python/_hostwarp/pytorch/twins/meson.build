foreach name : ['__init__.py', 'attention.py', 'cells.py', 'dropout.py', 'forms.py',
    'normalization.py', 'table.py']
  configure_file(input: name, output: name, copy: true,
    install_dir: stand_in_dir / '_hostwarp/pytorch/twins')
endforeach
