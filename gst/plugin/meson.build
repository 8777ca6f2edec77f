# Builds the plugin.
# The command links these too, so that `earmark monitor` does not depend on GST_PLUGIN_PATH.
monitor_elements = static_library('monitor-elements',
  'audioalarm.cpp',
  'audioclassifier/audioclassifier.cpp',
  'audioclassifier/class_tag_merger.cpp',
  'audioclassifier/title_template.cpp',
  'soundeventdetector.cpp',
  dependencies: element_support_dep.partial_dependency(compile_args: true, includes: true))
monitor_elements_dep = declare_dependency(
  link_whole: monitor_elements,
  dependencies: element_support_dep)

plugin = shared_module('gstearmark',
  'audiofeatureenc.cpp',
  'audiolabelenc/audiolabelenc.cpp',
  'audiosegmenter.cpp',
  'auditoryscope/auditoryscope.cpp',
  'auditoryscope/scope_painter.cpp',
  'auditoryspectrum.cpp',
  'clipfeatures.cpp',
  'framefeatures.cpp',
  'labelgate/gate.cpp',
  'labelgate/gate_item.cpp',
  'labelgate/gate_queue.cpp',
  'labelgate/item_parser.cpp',
  'labelgate/labelgate.cpp',
  'labelgate/pad_pair.cpp',
  'noisereduce.cpp',
  'plugin.cpp',
  'sceneswitch/filter_chain.cpp',
  'sceneswitch/filter_properties.cpp',
  'sceneswitch/programme_mixer.cpp',
  'sceneswitch/sceneswitch.cpp',
  'vad/vad.cpp',
  dependencies: [monitor_elements_dep, dependency('cairo', include_type: 'system'),
    dependency('gstreamer-video-1.0', include_type: 'system')],
  install: true,
  install_dir: get_option('libdir') / 'gstreamer-1.0')
plugin_dir = meson.current_build_dir()
meson.add_devenv({'GST_PLUGIN_PATH': plugin_dir}, method: 'prepend')
