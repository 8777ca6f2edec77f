// The kinds of result that describe a recording.
#pragma once

namespace earmark {

enum class ResultTier {
  classes,  ///< Its segments partition the recording.
  events,   ///< Its segments may overlap, and leave gaps.
};

}  // namespace earmark
