// `earmark train --events`: trains a model of sound events.
#pragma once

#include "tool/input/track_selection.hpp"
#include "tool/output/output_file.hpp"
#include "tool/training/dataset.hpp"

namespace earmark::tool {

/// Writes the model to `model_file`, and prints the recall to expect. Returns false if it has
/// printed an error.
bool train_event_model(const Dataset& dataset, const TrackSelection& selection,
                       bool keeps_builtin_classes, OutputFile& model_file);

}  // namespace earmark::tool
