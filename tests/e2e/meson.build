if is_variable('tinyinfer_exe')
  foreach name : ['generate', 'chat', 'tools', 'usage', 'stories', 'real_ids']
    test(
      f'e2e-@name@',
      python,
      args: ['-B', files(f'test_@name@.py')],
      env: {'TINYINFER_PROGRAM': tinyinfer_exe.full_path()},
      depends: tinyinfer_exe,
      suite: 'e2e',
      timeout: 300,
    )
  endforeach
endif
