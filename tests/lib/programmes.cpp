// Parsing of hearing-aid programmes, and ProgrammeSelector.
#include "formats/programmes.hpp"

#include <array>

#include "segmentation/programme_selector.hpp"
#include "support/test.hpp"

using namespace earmark;
using namespace earmark::test;
using namespace std::chrono_literals;

TEST(programme_selector_switches_after_cusum_threshold_and_min_dwell_time) {
  ProgrammeSelector selector(2);
  const auto measure_switch_seconds = [&](std::size_t programme_index) {
    const auto probability =
        static_cast<float>(1 / (1 + std::exp(programme_index == 0 ? -2 : 2)));  // log odds of 2
    int step_count = 0;
    for (; selector.get_selected_index() != programme_index; ++step_count)
      selector.push(std::array{probability, 1 - probability}, 10ms, {4, 3s});
    return step_count / 100.0;
  };
  // With no selection, the odds are against the selector's epsilon, and the threshold is 4 / 4.
  CHECK_NEAR(measure_switch_seconds(0), 1 / std::log(0.88 / 1e-3), 0.011);
  CHECK_NEAR(measure_switch_seconds(1), 4 / 2.0, 0.03);
  CHECK_NEAR(measure_switch_seconds(0), 3, 0.011);
}

TEST(programme_parsers_read_unicode_spaces_as_spaces_and_ignore_invisible_characters) {
  const Programmes expected{{"traffic noise", "volume volume=0.5", 2ms}, {"*", "identity"}};
  for (const char* space : {"\u00a0", "\u202f", "\u3000", "\u2009 ", " \u200b", "\u2800"}) {
    for (const char* invisible : {"\u200b", "\u00ad", "\ufeff", "\u200e", "\u2060", "\ufe0f"}) {
      const std::string label = fmt::format("{0}traf{1}fic{0}noise{1}{0}", space, invisible);
      CHECK(parse_programmes(fmt::format("{0}+2ms{1}:{1}volume{2} volume=0.5{1};{1}", label, space,
                                         invisible)) == expected);
      CHECK(parse_programme_key_file(
                fmt::format("{1}[{0}]{1}\nfilter{1}={1}volume volume=0.5{2}\n{1}\ndelay=2ms{1}",
                            label, space, invisible)) == expected);
      CHECK_EQ(make_label_key(label), make_label_key("Traffic Noise"));
    }
  }
  CHECK_EQ(parse_programmes("a: b\u00a0c=\"d\u00a0e\"")[0].filter, "b c=\"d\u00a0e\"");
  CHECK_ERROR("a has two", parse_programmes("a: x; a\u00a0: y"));
}

TEST(programme_property_and_key_file_parsers_agree_and_reject_bad_syntax) {
  const Programmes expected{{"traffic noise", "volume volume=0.5 ! a b=c:d", 2ms},
                            {"*", "identity"}};
  CHECK(parse_programmes(" traffic noise +2ms : volume volume=0.5 ! a b=c:d; ") == expected);
  CHECK(parse_programme_key_file(
            "\ufeff# Mine\r\n\r\n[traffic noise]\r\nFilter = volume volume=0.5 ! a "
            "b=c:d \r\ndelay=0.002\r\n") == expected);
  CHECK_ERROR("not LABEL: FILTER", parse_programmes("volume"));
  CHECK_ERROR("a has two", parse_programmes("a: x; A: y"));
  CHECK_ERROR("for a has no filter", parse_programme_key_file("[a]\n"));
  CHECK_ERROR("the keys are filter and delay", parse_programme_key_file("[a]\nfliter=x\n"));
  CHECK_ERROR("has filter twice", parse_programme_key_file("[a]\nfilter=x\n[a]\nfilter=y\n"));
  CHECK_ERROR("the delay of a: 5 exceeds 1 s", parse_programme_key_file("[a]\nfilter=x\ndelay=5"));
}
