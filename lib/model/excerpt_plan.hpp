// Plans the excerpts of the training recordings, so that a recording's length does not predict its
// class.
//
// A clip's features depend on the time since its stream began, if a stage has state, and on the
// stream's length, if that is under `clip-length`. So long recordings are cut into excerpts with
// the lengths of the shortest class's recordings, and each excerpt is a stream of its own. Excerpts
// of every class are also looped, so that training includes the state of a long stream.
#pragma once

#include <map>
#include <vector>

#include "base/settings.hpp"
#include "base/units.hpp"
#include "base/weights.hpp"

namespace earmark {

struct Excerpt {
  Duration start{};
  Duration duration{};
  /// The repetitions of the looped excerpt whose clips are used too, ascending and from 1.
  std::vector<std::size_t> repetition_indices = {};
};

/// One recording's excerpts, sorted by start. If it is empty, the recording is one stream.
using ExcerptPlan = std::vector<Excerpt>;

struct RecordingExtent {
  Duration duration{};
  std::map<std::size_t, Duration> labelled_durations = {};  ///< by class index; all are positive
};

/// Whether a clip's features depend on the audio long before it. This is measured on a test signal,
/// so it holds for any network or filter.
bool has_stream_state(const Settings& recipe, const Weights& weights);

/// Returns a plan for each recording. All are empty if the classes' recordings have equal lengths.
/// A recording of at most `clip_length` is never cut, since it may be one word or event.
std::vector<ExcerptPlan> plan_excerpts(const std::vector<RecordingExtent>& recordings,
                                       Duration clip_length, bool has_state);

}  // namespace earmark
