# Builds the engines.
engine_dependencies = [dependency('gio-2.0', include_type: 'system')]

engine = static_library('engine',
  'alarm_engine.cpp',
  'arrival_clock.cpp',
  'classifier_engine.cpp',
  'engine.cpp',
  'event_engine.cpp',
  'grid_aligner.cpp',
  'index_engine.cpp',
  'label_engine.cpp',
  'model_loader.cpp',
  'segmenter_engine.cpp',
  'vad_engine.cpp',
  builtin_models,
  dependencies: engine_dependencies + [lib_headers_dep])
engine_dep = declare_dependency(link_with: engine, dependencies: engine_dependencies + [lib_dep])
