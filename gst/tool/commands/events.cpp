// `earmark events FILE...` finds sound events, such as applause, laughter and sirens.
#include "engine/event_engine.hpp"
#include "tool/output/score_writer.hpp"

namespace earmark::tool {
namespace {

struct EventsOptions {
  LabelOutputOptions output;
  std::string labels;
  EventSettings events;
  ScoreOptions scores;

  static SettingsTable<EventsOptions> make_table() {
    using S = EventsOptions;
    return {
        {"label", &S::labels,
         "Only these classes, with commas between; `earmark info events` lists them"},
        SettingsField<S>(&S::events).omit_parameter("channel").omit_parameter("labels"),
        &S::scores,
        &S::output,
    };
  }
};

void write_scores(InputPass& pass, EventEngine& engine, const LabelOutput& label_output) {
  ScoreWriter writer(pass, label_output, engine.get_labels());
  pass.feed_engines({&engine}, [&] {
    writer.start_rows();
    engine.pull_changes();
    engine.for_each_step([&](const EventEngine::StepScores& step) {
      writer.write_row(step.time_range, step.probabilities);
    });
  });
  writer.commit_file();
}

void write_events(InputPass& pass, EventEngine& engine, const LabelOutput& label_output) {
  TextOutput output = label_output.open_output(pass.get_input(), pass.get_track_channel());
  std::optional<EventWriter> writer;
  pass.feed_engines({&engine}, [&] {
    if (!writer) {
      writer = label_output.make_event_writer(pass);
      output.write_header(writer->format_header());
    }
    for (const EventChange& change : engine.pull_changes())
      output.write_text(writer->format_change(change));
  });
  if (writer) output.write_text(writer->format_footer({}, engine.get_end_time()));
  output.commit_file();
}

bool run_events(const Arguments& arguments) {
  const auto options = parse_settings<EventsOptions>(arguments.options);
  const SharedEventModel model = load_event_model(options.events.model);
  select_event_classes(*model, options.labels);  // Throws once, and not for each input.
  const LabelOutput output = options.scores.make_output(options.output, arguments);
  return read_inputs(arguments, options.output.input, [&](InputPass& pass) {
    EventSettings settings = options.events;
    settings.labels = options.labels;
    settings.channel = pass.get_channel_number();
    EventEngine engine(model, settings);
    output.prepare_pass(pass);
    (options.scores.writes_scores ? write_scores : write_events)(pass, engine, output);
  });
}

const bool is_registered = register_subcommand({
    .name = "events",
    .summary = "Find sound events: applause, laughter, sirens and more, or your own",
    .positional_name = "FILE...",
    .positional_help = media_input_help,
    .get_options = describe_options<EventsOptions>,
    .run = run_events,
    .list_option_name = "label",
});

}  // namespace
}  // namespace earmark::tool
