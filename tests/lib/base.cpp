// Tests of lib/base: units, settings validation, text escaping and parallel jobs.
#include "base/parallel.hpp"
#include "base/text.hpp"
#include "lib/analysis.hpp"

using namespace earmark;

TEST(sample_count_converts_to_exact_duration_after_nine_years) {
  constexpr std::int64_t seconds = 300'000'000;
  CHECK_EQ(from_samples(seconds * 44100 + 441, 44100).count(),
           seconds * 1'000'000'000 + 10'000'000);
}

TEST(resolve_recipe_error_names_cause_for_invalid_settings) {
  CHECK_ERROR("slow is 2, but must be from 0.01 to 1", resolve_recipe({{"slow", 2.0}}));
  CHECK_ERROR("slow is nan", resolve_recipe({{"slow", NAN}}));
  CHECK_ERROR("must be an integer", resolve_recipe({{"coefficients", 2.5}}));
  CHECK_ERROR("rate cannot be \"high\"", resolve_recipe({{"rate", "high"}}));
  CHECK_ERROR("must be one of: bands, early", resolve_recipe({{"spectrum", "fft9"}}));
  CHECK_ERROR("slow does not apply to spectrum=bands",
              resolve_recipe({{"spectrum", "bands"}, {"slow", 0.3}}));
}

TEST(default_settings_apply_only_to_unset_keys_of_same_method) {
  const Settings default_settings{
      {"spectrum", "bands"}, {"fft-size", 512.0}, {"frame-length", 0.032}};
  const auto resolve_spectrum_settings = [&](const Settings& requested_settings) {
    return resolve_stage_settings(FeatureKind::audio, FeatureKind::spectrum, requested_settings,
                                  default_settings);
  };
  CHECK_EQ(resolve_spectrum_settings({{"fft-size", 2048.0}}).get_number("fft-size"), 2048);
  CHECK_EQ(resolve_spectrum_settings({{"fft-size", 2048.0}}).get_number("frame-length"), 0.032);
  CHECK_EQ(resolve_spectrum_settings({{"spectrum", "fft2"}}).get_number("fft-size"), 1024);
}

TEST(text_escaping_neutralises_control_codes_csv_formulas_and_markup) {
  CHECK_EQ(sanitise_text("a\nb\033[2J\xff"), "a?b?[2J\uFFFD");
  CHECK_EQ(escape_csv_field("plain"), "plain");
  CHECK_EQ(escape_csv_field("a,\"b\""), "\"a,\"\"b\"\"\"");
  CHECK_EQ(escape_csv_field("=1+1"), "'=1+1");
  CHECK_EQ(quote_text("a\\\"b"), "\"a\\\"\"b\"");
  CHECK_EQ(escape_markup("<a b=\"c\">&'\n"), "&lt;a b=&quot;c&quot;&gt;&amp;&apos;?");
  CHECK_EQ(escape_subtitle("<b>{\\an8}-->"), "<\u2060b>{\u2060\\\u2060an8}--\u2060>");
}

TEST(casefold_text_ignores_letter_case_and_accent_composition) {
  CHECK_EQ(casefold_text("CAFE\u0301"), "caf\u00e9");
  CHECK_EQ(casefold_text("Caf\u00c9"), "caf\u00e9");
  CHECK_EQ(casefold_text("Stra\u00dfe"), "strasse");
}

TEST(parallel_for_runs_each_job_once_and_propagates_errors) {
  std::vector<int> call_counts(1000);
  parallel_for(call_counts.size(), [&](std::size_t job_index) { ++call_counts[job_index]; });
  CHECK_EQ(std::ranges::count(call_counts, 1), 1000);
  CHECK_ERROR("job 7", parallel_for(20, [](std::size_t job_index) {
                if (job_index == 7) throw Error("job 7");
              }));
}

TEST(format_count_uses_the_singular_only_for_one) {
  CHECK_EQ(format_count(0, "file"), "0 files");
  CHECK_EQ(format_count(1, "file"), "1 file");
  CHECK_EQ(format_count(21, "file"), "21 files");
}
