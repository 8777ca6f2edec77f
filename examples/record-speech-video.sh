#!/bin/sh
# Records audio and video while someone speaks, until the source ends or Ctrl-C:
# record-speech-video.sh URI OUTPUT.mkv [--overwrite]
set -eu
"$(dirname "$0")/require.sh" "$1" 'video #' 'audio #'
exec "$(dirname "$0")/write-output.sh" "$1" "$2" "${3-}" keep \
  gst-launch-1.0 -q -e uridecodebin uri="$1" name=source \
  source. ! audioconvert ! vad ! labelgate name=gate post-roll=1000000000 ! \
  audioconvert ! vorbisenc ! matroskamux name=muxer ! filesink location=/dev/fd/3 \
  source. ! videoconvert ! gate.sink_0 gate.src_0 ! vp8enc deadline=1 target-bitrate=0 ! muxer.
