# Builds the C examples, and installs the systemd unit.
example_options = {
  'dependencies': dependency('gstreamer-1.0', include_type: 'system'),
  'build_by_default': false,
}
read_bus = executable('read-bus', 'read-bus.c', kwargs: example_options)
read_meta = executable('read-meta', 'read-meta.c', kwargs: example_options)

install_data('earmark-monitor.service', install_dir: 'lib/systemd/system')
