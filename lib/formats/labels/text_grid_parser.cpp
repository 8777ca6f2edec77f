// Parses Praat's TextGrid, in its long and short text forms.
#include <fmt/ranges.h>

#include <algorithm>
#include <cmath>

#include "base/algorithms.hpp"
#include "base/error.hpp"
#include "base/text.hpp"
#include "formats/labels/label_parsers.hpp"
#include "formats/time_format.hpp"

namespace earmark {
namespace {

/// Like Praat, reads only the numbers and the quoted strings, which are the same in both forms.
class PraatTokeniser {
 public:
  explicit PraatTokeniser(std::string_view text) : remaining_text_(text) {}

  std::size_t get_line_number() const { return line_number_; }
  bool is_at_end() {
    skip_to_token();
    return remaining_text_.empty();
  }

  std::string read_string() {
    if (is_at_end() || remaining_text_.front() != '"')
      throw Error("line {}: expected a quoted string", line_number_);
    std::string value;
    while (remaining_text_.starts_with('"')) {
      const std::size_t closing_quote_index = remaining_text_.find('"', 1);
      if (closing_quote_index == std::string_view::npos)
        throw Error("line {}: a quoted string has no closing quote", line_number_);
      value += consume_bytes(closing_quote_index + 1).substr(value.empty() ? 0 : 1);
    }
    return trim_whitespace(std::string_view(value).substr(1, value.size() - 2));
  }

  /// Also used for counts, which are read as seconds.
  Duration read_time() {
    skip_to_token();
    try {
      return parse_time(std::string(consume_bytes(remaining_text_.find_first_of(" \t\n"))));
    } catch (const Error& error) {
      throw Error("line {}: {}", line_number_, error.what());
    }
  }

 private:
  std::string_view consume_bytes(std::size_t byte_count) {
    const std::string_view consumed = remaining_text_.substr(0, byte_count);
    remaining_text_.remove_prefix(consumed.size());
    line_number_ += std::ranges::count(consumed, '\n');
    return consumed;
  }

  void skip_to_token() {
    while (!remaining_text_.empty() &&
           remaining_text_.substr(0, 1).find_first_of("\"-0123456789") != 0) {
      consume_bytes(remaining_text_.front() == '!'
                        ? remaining_text_.find('\n')
                        : std::max<std::size_t>(remaining_text_.find_first_of(" \t\n="), 1));
    }
  }

  std::string_view remaining_text_;
  std::size_t line_number_ = 1;
};

}  // namespace

NumberedSegments parse_text_grid(std::string_view text, const std::string& tier_name,
                                 ResultTier tier) {
  PraatTokeniser tokeniser(text);
  if (!tokeniser.read_string().starts_with("ooTextFile") || tokeniser.read_string() != "TextGrid")
    throw Error(R"(is not a TextGrid: its header must have "ooTextFile" and "TextGrid")");
  for (int skipped_count = 0; skipped_count < 3; ++skipped_count)
    tokeniser.read_time();  // xmin, xmax and the number of tiers
  NumberedSegments selected_segments;
  std::vector<std::string> tier_names;
  while (!tokeniser.is_at_end()) {
    const bool has_intervals = tokeniser.read_string() == "IntervalTier";
    const std::string name = tokeniser.read_string();
    tokeniser.read_time();
    tokeniser.read_time();
    NumberedSegments segments;
    for (auto remaining_count = std::llround(to_seconds(tokeniser.read_time()));
         remaining_count > 0; --remaining_count) {
      const Duration start = tokeniser.read_time();
      const std::size_t line_number = tokeniser.get_line_number();
      const Duration end = has_intervals ? tokeniser.read_time() : start;
      if (auto label = tokeniser.read_string(); !label.empty())
        segments.push_back({{start, end, label}, line_number});
    }
    if (!has_intervals || segments.empty()) continue;
    tier_names.push_back(name);
    if (tier_name.empty() || name == tier_name) append_values(selected_segments, segments);
  }
  const bool has_one_result =
      tier_names.size() <= 1 ||
      (tier == ResultTier::events && std::ranges::all_of(tier_names, [](const std::string& name) {
         return name.starts_with("earmark");
       }));
  if (tier_name.empty() ? !has_one_result : selected_segments.empty()) {
    throw Error("choose one of its tiers with --tier: {}", fmt::join(tier_names, ", "));
  }
  return selected_segments;
}

}  // namespace earmark
