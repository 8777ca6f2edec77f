// Runs each input through one engine, and writes its labels or scores while it is read.
#pragma once

#include <functional>

#include "engine/label_engine.hpp"
#include "engine/model_loader.hpp"
#include "tool/output/score_writer.hpp"

namespace earmark::tool {

using EngineFactory = std::function<std::unique_ptr<LabelEngine>(std::size_t channel_number)>;

template <typename EngineType>
EngineFactory make_engine_factory(const SharedModel& model, const auto& settings) {
  return [=](std::size_t channel_number) {
    auto channel_settings = settings;
    channel_settings.channel = channel_number;
    return std::make_unique<EngineType>(model, channel_settings);
  };
}

/// Throws if the engine rejects its settings, so that the error is not repeated for each input.
void check_engine_settings(const EngineFactory& make_engine);

/// Returns false if it has printed an error.
bool write_labels(const EngineFactory& make_engine, const Arguments& arguments,
                  const LabelOutputOptions& options, ScoreOptions score_options = {});

}  // namespace earmark::tool
