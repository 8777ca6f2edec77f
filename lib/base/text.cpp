// Decoding, splitting and escaping of text.
#include "base/text.hpp"

#include <fmt/core.h>
#include <glib.h>

#include <algorithm>
#include <iomanip>
#include <sstream>

#include "base/error.hpp"
#include "base/glib_handles.hpp"

namespace earmark {

std::string trim_whitespace(std::string_view text) {
  while (!text.empty() && g_ascii_isspace(text.front())) text.remove_prefix(1);
  while (!text.empty() && g_ascii_isspace(text.back())) text.remove_suffix(1);
  return std::string(text);
}

std::string casefold_text(std::string_view text) {
  const GlibString casefolded(g_utf8_casefold(sanitise_text(text).c_str(), -1));
  return GlibString(g_utf8_normalize(casefolded.get(), -1, G_NORMALIZE_NFC)).get();
}

std::vector<std::string> split_and_trim(std::string_view text, char separator) {
  std::vector<std::string> parts;
  for (std::size_t start = 0, end = 0; start <= text.size(); start = end + 1) {
    end = std::min(text.find(separator, start), text.size());
    parts.push_back(trim_whitespace(text.substr(start, end - start)));
  }
  return parts;
}

// Praat and Excel mark UTF-16 with a byte-order mark.
std::string decode_text(std::string bytes) {
  if (bytes.starts_with("\xff\xfe") || bytes.starts_with("\xfe\xff")) {
    const GlibString converted(
        g_convert(bytes.data(), std::ssize(bytes), "UTF-8", "UTF-16", nullptr, nullptr, nullptr));
    if (converted) bytes = converted.get();
  }
  std::string text;
  for (std::size_t i = bytes.starts_with("\ufeff") ? 3 : 0; i < bytes.size(); ++i) {
    if (bytes.compare(i, 2, "\r\n") != 0) text += bytes[i] == '\r' ? '\n' : bytes[i];
  }
  if (const char* end = nullptr; !g_utf8_validate(text.data(), std::ssize(text), &end)) {
    throw Error("line {}: the text is not UTF-8", 1 + std::count(text.c_str(), end, '\n'));
  }
  return text;
}

std::string sanitise_text(std::string_view text) {
  if (std::ranges::all_of(text, [](char c) { return c >= ' ' && c <= '~'; }))
    return std::string(text);
  const GlibString valid_utf8(g_utf8_make_valid(text.empty() ? "" : text.data(), std::ssize(text)));
  std::string line = valid_utf8.get();
  std::ranges::replace_if(
      line, [](char c) { return g_ascii_iscntrl(c); }, '?');
  return line;
}

// Leading apostrophes are skipped, so that the guard is reversible: '-a is written as ''-a.
static bool needs_formula_guard(std::string_view text) {
  const std::size_t index = text.find_first_not_of("' ");
  return index != std::string_view::npos && text.find_first_of("=+-@") == index;
}

std::string_view remove_formula_guard(std::string_view field) {
  return field.starts_with('\'') && needs_formula_guard(field) ? field.substr(1) : field;
}

std::string format_count(std::size_t count, std::string_view noun) {
  return fmt::format("{} {}{}", count, noun, count == 1 ? "" : "s");
}

std::string quote_text(std::string_view text) {
  return (std::ostringstream{} << std::quoted(text, '"', '"')).str();
}

std::string escape_csv_field(std::string_view text) {
  std::string field = sanitise_text(text);
  if (needs_formula_guard(field)) field.insert(0, 1, '\'');
  return field.find_first_of(",;\"") == std::string::npos ? field : quote_text(field);
}

std::string escape_markup(std::string_view text) {
  return GlibString(g_markup_escape_text(sanitise_text(text).c_str(), -1)).get();
}

// An invisible word joiner (U+2060) breaks up each tag, ASS override code and "-->" separator.
std::string escape_subtitle(std::string_view text) {
  std::string escaped;
  for (const char c : sanitise_text(text)) {
    if (c == '>' && escaped.ends_with("--")) escaped += "\u2060";
    escaped += c;
    if (c == '<' || c == '{' || c == '\\') escaped += "\u2060";
  }
  return escaped;
}

}  // namespace earmark
