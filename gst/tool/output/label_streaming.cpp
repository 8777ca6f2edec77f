// Runs each input through one engine, and writes its labels or scores while it is read.
#include "tool/output/label_streaming.hpp"

namespace earmark::tool {
namespace {

void write_scores(InputPass& pass, LabelEngine& engine, const LabelOutput& label_output) {
  ScoreWriter writer(pass, label_output, engine.get_labels());
  pass.feed_engines({&engine}, [&] {
    writer.start_rows();
    engine.pull_segments();
    const auto& results = engine.get_provisional_results();
    for (std::size_t index = 0; const Decision& decision : results.decisions)
      writer.write_row({decision.start, decision.end}, results.scores[index++]);
  });
  writer.commit_file();
}

/// For a stream, it also writes each segment's start as soon as that is known.
void write_segments(InputPass& pass, LabelEngine& engine, const LabelOutput& label_output) {
  TextOutput output = label_output.open_output(pass.get_input(), pass.get_track_channel());
  const bool writes_starts = !pass.get_input().location.is_regular_file();
  std::optional<LabelWriter> writer;
  pass.feed_engines({&engine}, [&] {
    if (!writer) {
      writer = label_output.make_writer(pass.get_input(), pass.get_track_channel(),
                                        label_output.get_time_origin(pass));
      output.write_header(writer->format_header());
    }
    const auto write_start = [&](const Segment& segment) {
      if (writes_starts)
        output.write_text(writer->format_segment_start(segment, engine.get_gap_label()));
    };
    for (const Segment& segment : engine.pull_segments()) {
      write_start(segment);
      output.write_text(writer->format_segment(segment, engine.get_gap_label()));
    }
    if (const Segment& open_segment = engine.get_open_segment();
        open_segment.end > open_segment.start)
      write_start(open_segment);
  });
  if (writer) output.write_text(writer->format_footer());
  output.commit_file();
}

}  // namespace

void check_engine_settings(const EngineFactory& make_engine) {
  make_engine(0)->set_format(AudioFormat{16000, 1});
}

bool write_labels(const EngineFactory& make_engine, const Arguments& arguments,
                  const LabelOutputOptions& options, ScoreOptions score_options) {
  const bool writes_scores = score_options.writes_scores;
  const LabelOutput output = score_options.make_output(options, arguments);
  check_engine_settings(make_engine);
  return read_inputs(arguments, options.input, [&](InputPass& pass) {
    output.prepare_pass(pass);
    (writes_scores ? write_scores : write_segments)(pass, *make_engine(pass.get_channel_number()),
                                                    output);
  });
}

}  // namespace earmark::tool
