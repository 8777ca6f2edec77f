# Builds and registers the tests.
check = dependency('check', required: false, disabler: true)
support = static_library('support', 'support/signals.cpp', 'support/test.cpp',
  dependencies: [check, lib_headers_dep],
  build_by_default: false)
support_dep = declare_dependency(link_with: support, include_directories: '.', dependencies: check)

tone_event_model = custom_target('tone-event-model',
  output: 'tone-events.safetensors',
  command: [
    executable('write-tone-event-model', 'support/write_tone_event_model.cpp',
      dependencies: lib_dep,
      override_options: 'optimization=0',
      build_by_default: false),
    '@OUTPUT@'],
  build_by_default: false)

lib_suite = {
  'cpp_args': '-DMODELS_DIR="@0@"'.format(meson.project_source_root() / 'models'),
  'dependencies': [support_dep, engine_dep],
  'override_options': 'optimization=0',
  'build_by_default': false,
}

test('lib',
  executable('test-lib',
    'lib/main.cpp',
    'lib/base.cpp',
    'lib/settings_table.cpp',
    'lib/dsp.cpp',
    'lib/spectrum.cpp',
    'lib/early_auditory_model.cpp',
    'lib/features.cpp',
    'lib/frame_features.cpp',
    'lib/network.cpp',
    'lib/classifiers.cpp',
    'lib/clustering.cpp',
    'lib/gaussian_hmm.cpp',
    'lib/model.cpp',
    'lib/training_data.cpp',
    'lib/training_limits.cpp',
    'lib/labeller.cpp',
    'lib/tone_detector.cpp',
    'lib/voice_detector.cpp',
    'lib/unsupervised_segmentation.cpp',
    'lib/matching.cpp',
    'lib/label_writer.cpp',
    'lib/label_reader.cpp',
    'lib/mono_converter.cpp',
    'lib/engine.cpp',
    'lib/parallel.cpp',
    'lib/label_round_trip.cpp',
    'lib/builtin_models.cpp',
    'lib/effects.cpp',
    'lib/programmes.cpp',
    'lib/gate_timeline.cpp',
    'lib/arrival_clock.cpp',
    'lib/sound_events.cpp',
    kwargs: lib_suite),
  env: {'TONE_EVENT_MODEL': tone_event_model.full_path()},
  depends: tone_event_model,
  verbose: true,
  timeout: 900)

# The allocation tests have their own executables, since they replace malloc.
test('allocation',
  executable('test-allocation', 'lib/main.cpp', 'lib/allocation.cpp',
    'support/allocation_counter.cpp', kwargs: lib_suite),
  timeout: 900)

if not get_option('gstreamer')
  subdir_done()
endif

element_suite = {
  'include_directories': '../gst',
  'dependencies': [support_dep, lib_dep, gst_dependencies,
    dependency('gstreamer-base-1.0', include_type: 'system'),
    dependency('gstreamer-check-1.0', include_type: 'system')],
  'override_options': 'optimization=0',
  'build_by_default': false,
}
element_harness = static_library('element-harness', 'gst/main.cpp', 'gst/element_harness.cpp',
  'gst/pipeline_helpers.cpp',
  kwargs: element_suite)

test('element-allocation',
  executable('test-element-allocation', 'gst/allocation.cpp', 'support/allocation_counter.cpp',
    link_with: element_harness,
    kwargs: element_suite),
  # Before 2.76, GLib's slice allocator would hide most of the allocations.
  env: {'EARMARK_PLUGIN': plugin.full_path(), 'G_SLICE': 'always-malloc'},
  depends: plugin,
  timeout: 900)

test('elements',
  executable('test-elements',
    'gst/analysis.cpp',
    'gst/streams.cpp',
    'gst/negotiation.cpp',
    'gst/properties.cpp',
    'gst/labelled_stream.cpp',
    'gst/title_template.cpp',
    'gst/vad.cpp',
    'gst/encoders.cpp',
    'gst/hearing_aid.cpp',
    'gst/pipelines.cpp',
    'gst/threads.cpp',
    'gst/applications.cpp',
    'gst/errors.cpp',
    'gst/audioalarm.cpp',
    'gst/labelgate.cpp',
    'gst/soundeventdetector.cpp',
    link_with: element_harness,
    kwargs: element_suite),
  env: {'EARMARK_PLUGIN': plugin.full_path(), 'TONE_EVENT_MODEL': tone_event_model.full_path()},
  depends: [plugin, tone_event_model],
  verbose: true,
  timeout: 900)

# Only Clang has libFuzzer.
executable('fuzz-parsers', 'fuzz/parsers.cpp',
  link_args: '-fsanitize=fuzzer',
  dependencies: element_support_dep,
  build_by_default: false)

faulty_decoder = shared_module('faulty-decoder', 'tool/faulty_decoder.c',
  c_args: '-D_GNU_SOURCE',
  dependencies: [dependency('libavformat').partial_dependency(compile_args: true), dependency('dl')],
  override_options: 'b_sanitize=none',
  build_by_default: false)

# Debian's own Python, since the tests need its modules.
pytest = find_program('pytest-3', required: false, disabler: true)
test('command', pytest,
  args: ['-q', '-n', 'auto', '-p', 'no:cacheprovider', meson.current_source_dir() / 'tool'],
  env: {
    'EARMARK': earmark.full_path(),
    'FAULTY_DECODER': faulty_decoder.full_path(),
    'READ_BUS': read_bus.full_path(),
    'READ_META': read_meta.full_path(),
    'TONE_EVENT_MODEL': tone_event_model.full_path(),
    'GST_PLUGIN_PATH': plugin_dir,
    'PYTHONDONTWRITEBYTECODE': '1',
    'SANITIZE': get_option('b_sanitize'),
  },
  depends: [earmark, plugin, read_bus, read_meta, faulty_decoder, tone_event_model],
  verbose: true,
  timeout: 1800)

foreach name : ['speed', 'decoding', 'archive', 'streams', 'gate', 'monitor']
  benchmark(name, files('benchmarks' / name + '.py'),
    args: earmark,
    env: {'GST_PLUGIN_PATH': plugin_dir, 'PYTHONDONTWRITEBYTECODE': '1'},
    depends: plugin,
    verbose: true,
    timeout: 7200)
endforeach
