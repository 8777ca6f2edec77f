// `earmark vad FILE...` labels the speech in audio, or with --split writes its utterances.
#include "engine/vad_engine.hpp"
#include "tool/output/label_streaming.hpp"
#include "tool/output/utterance_writer.hpp"

namespace earmark::tool {
namespace {

using namespace std::chrono_literals;

// A speech recogniser needs whole sentences with some context, and at most 30 s at a time.
constexpr EndpointerSettings split_defaults{
    .min_pause = 500ms, .padding = 200ms, .max_speech = 30s};

struct VadOptions {
  LabelOutputOptions labels = {};
  VadSettings vad = {};
  ScoreOptions scores = {};
  std::optional<std::string> split_directory = {};

  static SettingsTable<VadOptions> make_table() {
    using S = VadOptions;
    return {
        &S::labels,
        SettingsField<S>(&S::vad).omit_parameter("channel"),
        &S::scores,
        {"split", &S::split_directory,
         "Write each utterance into this directory as a 16 kHz WAV file; the defaults\n"
         "are then --min-pause 0.5 --padding 0.2 --max-speech 30"},
    };
  }
};

bool run_vad(const Arguments& arguments) {
  const auto options = parse_settings<VadOptions>(arguments.options);
  const auto model_name = options.vad.get_model_name();
  const SharedModel model = model_name ? load_model(*model_name) : nullptr;
  if (!options.split_directory)
    return write_labels(make_engine_factory<VadEngine>(model, options.vad), arguments,
                        options.labels, options.scores);

  for (const char* name : {"format", "output-dir", "scores", "time-origin"}) {
    if (arguments.options.has_key(name)) throw Error("--{} cannot be used with --split", name);
  }
  const auto make_engine = make_engine_factory<VadEngine>(
      model,
      parse_settings(arguments.options, VadOptions{.vad = {.endpointer = split_defaults}}).vad);
  check_engine_settings(make_engine);
  const OutputPolicy policy(options.labels.output, arguments);
  return read_inputs(arguments, options.labels.input,
                     [&, &directory = *options.split_directory](InputPass& pass) {
                       UtteranceWriter writer(pass, directory, policy);
                       split_into_segments(pass, *make_engine(pass.get_channel_number()), writer);
                     });
}

const bool is_registered = register_subcommand({
    .name = "vad",
    .summary = "Find the speech, or cut it into utterances",
    .positional_name = "FILE...",
    .positional_help = media_input_help,
    .get_options = describe_options<VadOptions>,
    .run = run_vad,
});

}  // namespace
}  // namespace earmark::tool
