# The page goes into the program, which so needs no files beside it.
page_source = custom_target(
  input: [
    'api.js',
    'base.css',
    'blocks.js',
    'burst.js',
    'chat.css',
    'chat.js',
    'dom.js',
    'icon.svg',
    'index.html',
    'live.css',
    'main.js',
    'owners.js',
    'queue.js',
    'speed.js',
    'timeline.js',
  ],
  output: 'page_files.cpp',
  command: [python, files('../../../tools/build/embed_files.py'), '@OUTPUT@', '@INPUT@'],
)
