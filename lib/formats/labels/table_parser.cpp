// Parses label tables: CSV with any common separator, and Audacity's labels.
#include <fmt/ranges.h>

#include <algorithm>
#include <array>
#include <optional>

#include "base/text.hpp"
#include "formats/labels/label_parsers.hpp"
#include "formats/labels/line_parsing.hpp"

namespace earmark {
namespace {

/// Splits `line` with RFC 4180's quoting. Returns no fields if a quote is still open at its end.
Fields split_csv_fields(std::string_view line, char separator) {
  Fields fields(1);
  bool is_in_quotes = false;
  for (std::size_t i = 0; i < line.size(); ++i) {
    if (line[i] == separator && !is_in_quotes) {
      fields.emplace_back();
    } else if (line[i] != '"' || (!is_in_quotes && !trim_whitespace(fields.back()).empty())) {
      fields.back() += line[i];
    } else if (is_in_quotes && line.substr(i).starts_with("\"\"")) {
      fields.back() += line[++i];
    } else {
      is_in_quotes = !is_in_quotes;
    }
  }
  for (auto& field : fields) field = trim_whitespace(field);
  return is_in_quotes ? Fields{} : fields;
}

/// A table's separator, and the index of each column that is read.
struct TableLayout {
  char separator;
  std::size_t column_count;
  std::size_t start_index = 0;
  std::size_t end_index = 1;
  std::size_t label_index = 2;
  bool end_is_duration = false;
  bool has_header = false;
  std::optional<std::size_t> file_index = {};
  bool is_literal = false;  ///< if true, fields have no quoting and no formula guard
};

/// Returns the index of the field of `header` whose first word is in `names`. Throws if several
/// match.
std::optional<std::size_t> find_column(const Fields& header, const Fields& names) {
  std::optional<std::size_t> match_index;
  for (std::size_t i = 0; i < header.size(); ++i) {
    const std::string column_name = casefold_text(header[i]);
    const std::string first_word = column_name.substr(0, column_name.find_first_of(" _-(["));
    if (std::ranges::none_of(names, [&](const auto& name) {
          return first_word == name || first_word == name + "time";
        }))
      continue;
    if (match_index)
      throw Error("the columns {:?} and {:?} are ambiguous: rename or remove one",
                  header[*match_index], header[i]);
    match_index = i;
  }
  return match_index;
}

std::optional<TableLayout> parse_header_layout(const Fields& header, char separator) {
  const auto start_index = find_column(header, {"start", "begin", "onset", "from", "tmin"});
  if (!start_index) return {};
  const auto end_index = find_column(header, {"end", "stop", "offset", "to", "tmax"});
  const auto duration_index = find_column(header, {"duration", "dur", "length"});
  if (!end_index && !duration_index) return {};
  auto label_index = find_column(header, {"label", "class", "category", "annotation", "event"});
  if (!label_index) label_index = find_column(header, {"name", "text", "speaker"});
  if (!label_index)
    throw Error(
        "header {:?} has no column named label, class, category, annotation, event, name, text or "
        "speaker",
        fmt::format("{}", fmt::join(header, ",")));
  for (const std::size_t time_index : {*start_index, end_index ? *end_index : *duration_index}) {
    const std::string column_name = casefold_text(header[time_index]);
    const auto has_substring = [&](const char* substring) {
      return column_name.find(substring, 2) != std::string::npos;
    };
    if (!has_substring(":") &&
        std::ranges::any_of(std::array{"ms", "min", "sample", "frame", "hour"}, has_substring)) {
      throw Error("the column {:?} is not in seconds", header[time_index]);
    }
  }
  return TableLayout{
      separator,    header.size(), *start_index, end_index ? *end_index : *duration_index,
      *label_index, !end_index,    true,         find_column(header, {"file", "filename"})};
}

bool is_time_field(const std::string& field) {
  return !field.empty() && field.find_first_not_of("0123456789.,:+-eE") == std::string::npos;
}

/// Detects the layout from a header, or from a row that starts with two times. Returns null for any
/// other line.
std::optional<TableLayout> detect_layout(const std::string& line, bool detect_audacity) {
  if (const Fields fields = split_and_trim(line, '\t'); detect_audacity && fields.size() == 3 &&
                                                        is_time_field(fields[0]) &&
                                                        is_time_field(fields[1])) {
    return TableLayout{.separator = '\t', .column_count = 3, .is_literal = true};
  }
  for (const char separator : {'\t', ';', ','}) {
    const Fields fields = split_csv_fields(line, separator);
    if (fields.size() < 3) continue;
    if (const auto layout = parse_header_layout(fields, separator)) return layout;
    if (!is_time_field(fields[0]) || !is_time_field(fields[1])) continue;
    const bool has_decimal_comma = fields.size() > 3 && separator == ',' &&
                                   is_time_field(fields[2]) && !is_time_field(fields.back());
    return TableLayout{separator, has_decimal_comma ? 3 : fields.size()};
  }
  return {};
}

}  // namespace

NumberedSegments parse_table(std::string_view text, bool detect_audacity) {
  NumberedSegments segments;
  std::optional<TableLayout> layout;
  std::string recording_name;
  std::string preceding_line;
  std::string pending_row;
  for_each_line(text, [&](const std::string& line, std::size_t line_number) {
    // Audacity puts a label's frequencies on a line of their own, after a backslash.
    if (pending_row.empty() &&
        (line.find_first_not_of(" \t,;\"") == std::string::npos || line.starts_with('\\')))
      return;
    if (!layout) {
      layout = detect_layout(line, detect_audacity);
      if (!layout) preceding_line = line;
      if (!layout || layout->has_header) return;
      const Fields preceding_fields = split_csv_fields(preceding_line, layout->separator);
      if (preceding_fields.size() >= 3 && !preceding_fields[1].empty())
        throw Error("the previous line, {:?}, is neither a known header nor a valid row",
                    preceding_line);
    }
    const Fields fields = layout->is_literal
                              ? split_and_trim(line, layout->separator)
                              : split_csv_fields(pending_row += line, layout->separator);
    pending_row = fields.empty() ? pending_row + ' ' : "";
    if (pending_row.size() > 100000) throw Error("a quoted field has no closing quote");
    if (fields.empty()) return;
    if (const std::size_t max_index =
            std::max({layout->start_index, layout->end_index, layout->label_index,
                      layout->file_index.value_or(0)});
        fields.size() <= max_index) {
      throw Error("row has {} fields, expected at least {}", fields.size(), max_index + 1);
    }
    if (layout->separator == ',' && fields.size() > layout->column_count) {
      throw Error(
          "row has {} comma-separated fields, expected {}: quote decimal commas, or use \";\" as "
          "the separator",
          fields.size(), layout->column_count);
    }
    if (layout->file_index) require_same_recording(recording_name, fields[*layout->file_index]);
    const Duration start = parse_time_field(fields[layout->start_index]);
    const Duration end = parse_time_field(fields[layout->end_index]) +
                         (layout->end_is_duration ? start : Duration{});
    const std::string& label = fields[layout->label_index];
    segments.push_back(
        {{start, end, layout->is_literal ? label : trim_whitespace(remove_formula_guard(label))},
         line_number});
  });
  if (!pending_row.empty()) throw Error("a quoted field has no closing quote");
  if (!layout)
    throw Error(
        "has no header that names start, end and label, and no row that starts with two times");
  return segments;
}

}  // namespace earmark
