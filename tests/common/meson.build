subdir('hub')
if backend == 'emulator'
  subdir('emulator')
  device_test = executable(
    'device-test',
    'architecture_test.cpp',
    'device_test.cpp',
    dependencies: [gpu_dep, test_support_dep],
    override_options: test_options,
  )
  test('device', device_test, suite: 'common')
else
  # The tests that the emulator passes, on the card that it imitates.
  card_test = executable(
    'card',
    'card_test.cu',
    'emulator/kernels_test.cu',
    'intrinsics_test.cu',
    dependencies: [gpu_dep, test_main_dep],
    link_language: 'cpp',
    kwargs: kernel_modes['fast']['arguments'],
  )
  test('card', card_test, suite: 'common')
  all_kernels += card_test
endif
test(
  'core',
  executable(
    'core-test',
    'ceilings_test.cpp',
    'core_test.cpp',
    'quantization_test.cpp',
    dependencies: test_support_dep,
    override_options: test_options,
  ),
  suite: 'common',
)
test(
  'last-words',
  python,
  args: [
    '-B',
    files('last_words_test.py'),
    executable('last-words', 'last_words.cpp', dependencies: test_main_dep),
  ],
  env: {'PYTHONPATH': meson.project_source_root() / 'tools'},
  suite: 'common',
)
if api_dep.found()
  test(
    'api',
    executable(
      'api-test',
      'constraints_test.cpp',
      dependencies: [api_dep, test_main_dep],
      override_options: test_options,
    ),
    suite: 'common',
  )
endif
subdir('text')
subdir('grammar')
