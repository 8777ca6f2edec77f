// The engine of the `vad` element and `earmark vad`.
#pragma once

#include "engine/label_engine.hpp"
#include "engine/model_loader.hpp"
#include "model/feature_extractor.hpp"

namespace earmark {

enum class VadMethod { neural = 0, statistical = 1 };

struct VadSettings {
  std::string model = "default";  ///< see get_model_name()
  std::size_t channel = 0;        ///< counted from 1, or 0 for the downmix
  Duration lookahead{};
  VadMethod method = VadMethod::neural;
  EndpointerSettings endpointer = {};

  /// The name that the caller passes to load_model(). Null if `method` uses no model.
  std::optional<std::string> get_model_name() const {
    return method == VadMethod::neural ? std::optional(model) : std::nullopt;
  }
  static SettingsTable<VadSettings> make_table();
};

/// Labels audio as speech or non-speech.
class VadEngine : public LabelEngine {
 public:
  /// With a null `model`, it uses the statistical test. Throws if the model has no network.
  /// `talker_gate` may be that of an earlier engine on the same stream.
  VadEngine(SharedModel model, const VadSettings& settings, const TalkerGate& talker_gate = {});
  /// Applies `settings.endpointer`.
  void update_settings(const VadSettings& settings);

  const std::vector<std::string>& get_labels() const override { return labels_; }
  const char* get_gap_label() const override { return non_speech_label; }
  Duration get_max_delay() const override;
  /// The main talker's level is kept from each range to the next.
  const TalkerGate& get_talker_gate() const {
    return detector_ ? detector_->get_talker_gate() : initial_talker_gate_;
  }

 private:
  void start_range() override;
  void analyse_values(FloatSpan samples) override;
  void finish_range() override;
  void collect_results();

  SharedModel model_;
  EndpointerSettings endpointer_settings_;
  TalkerGate initial_talker_gate_;
  std::vector<std::string> labels_{speech_label, non_speech_label};
  std::unique_ptr<FeatureExtractor> extractor_;
  std::unique_ptr<VoiceDetector> detector_;
  VoiceDetector::Output detector_output_;
  std::size_t step_count_ = 0;
};

}  // namespace earmark
