// Parses the programme lists of `sceneswitch`.
#include "formats/programmes.hpp"

#include <algorithm>
#include <array>
#include <sstream>

#include "base/files.hpp"
#include "base/text.hpp"
#include "formats/key_file.hpp"
#include "formats/time_format.hpp"

namespace earmark {
namespace {

constexpr std::size_t max_programme_count = 200;
constexpr std::size_t max_programme_file_bytes = std::size_t{1} << 20U;

/// Format characters, the combining grapheme joiner and variation selectors.
bool is_invisible(gunichar character) {
  return g_unichar_type(character) == G_UNICODE_FORMAT || character == 0x034F ||
         (character >= 0xFE00 && character <= 0xFE0F);
}

/// Unicode's white space, the Hangul fillers and the blank Braille pattern.
bool is_blank(gunichar character) {
  constexpr std::array<gunichar, 6> other_blanks{0x0085, 0x115F, 0x1160, 0x2800, 0x3164, 0xFFA0};
  return g_unichar_isspace(character) || std::ranges::count(other_blanks, character) > 0;
}

enum class QuotedText { normalised, kept };

/// Replaces each non-ASCII blank with a space, and removes invisible characters. Bytes that are not
/// UTF-8 are kept.
std::string normalise_spaces(std::string_view text, QuotedText quoted_text) {
  std::string result;
  for (bool is_quoted = false; !text.empty();) {
    const gunichar character =
        g_utf8_get_char_validated(text.data(), static_cast<gssize>(text.size()));
    const bool is_multibyte = character >= 0x80 && g_unichar_validate(character);
    const std::string_view bytes =
        text.substr(0, is_multibyte ? g_unichar_to_utf8(character, nullptr) : 1);
    text.remove_prefix(bytes.size());
    if (character == '"' && !result.ends_with('\\')) is_quoted = !is_quoted;
    if (character == '\n') is_quoted = false;
    if (!is_multibyte || (is_quoted && quoted_text == QuotedText::kept)) {
      result += bytes;
    } else if (!is_invisible(character)) {
      result += is_blank(character) ? " " : bytes;
    }
  }
  return result;
}

/// Leaves one space between the words of `label`, and none around them.
std::string normalise_label(std::string_view label) {
  std::istringstream words(normalise_spaces(label, QuotedText::normalised));
  std::string result;
  for (std::string word; words >> word;) result += (result.empty() ? "" : " ") + word;
  return result;
}

Duration parse_delay(const std::string& label, const std::string& text) {
  try {
    const Duration delay = parse_time(text);
    if (delay > std::chrono::seconds{1})
      throw Error("{} exceeds 1 s: for milliseconds, add the suffix ms", text);
    return delay;
  } catch (const Error& error) {
    throw Error("the delay of {}: {}", label, error.what());
  }
}

Programmes validate_programmes(Programmes programmes) {
  if (programmes.empty() || programmes.size() > max_programme_count)
    throw Error("there must be from 1 to {} programmes, not {}", max_programme_count,
                programmes.size());
  for (const Programme& programme : programmes) {
    if (programme.label.empty())
      throw Error("the programme with filter {:?} has no label", programme.filter);
    if (programme.filter.empty())
      throw Error("the programme for {} has no filter", programme.label);
    if (std::ranges::count(programmes, make_label_key(programme.label),
                           [](const Programme& other) { return make_label_key(other.label); }) > 1)
      throw Error("{} has two programmes", programme.label);
  }
  if (std::ranges::count(programmes, wildcard_label, &Programme::label) == 0)
    programmes.push_back({wildcard_label, "identity"});
  return programmes;
}

}  // namespace

std::string make_label_key(std::string_view label) { return casefold_text(normalise_label(label)); }

Programmes parse_programmes(std::string_view text) {
  Programmes programmes;
  for (const std::string& item : split_and_trim(normalise_spaces(text, QuotedText::kept), ';')) {
    if (item.empty()) continue;
    const std::size_t colon_index = item.find(':');
    if (colon_index == std::string::npos)
      throw Error("programmes has {:?}, which is not LABEL: FILTER", item);
    const std::string label_and_delay = item.substr(0, colon_index);
    const std::size_t plus_index = label_and_delay.rfind(" +");
    Programme& programme =
        programmes.emplace_back(Programme{normalise_label(label_and_delay.substr(0, plus_index)),
                                          trim_whitespace(item.substr(colon_index + 1))});
    if (plus_index != std::string::npos)
      programme.delay =
          parse_delay(programme.label, trim_whitespace(label_and_delay.substr(plus_index + 2)));
  }
  return validate_programmes(std::move(programmes));
}

Programmes parse_programme_key_file(std::string_view text) {
  Programmes programmes;
  for (const KeyFileGroup& group :
       parse_key_file(normalise_spaces(decode_text(std::string(text)), QuotedText::kept))) {
    Programme& programme = programmes.emplace_back(Programme{normalise_label(group.name), ""});
    for (const auto& [key, value] : group.values) {
      if (key == "filter") {
        programme.filter = value;
      } else if (key == "delay") {
        programme.delay = parse_delay(programme.label, value);
      } else {
        throw Error("[{}] has {:?}, but the keys are filter and delay", group.name, key);
      }
    }
  }
  return validate_programmes(std::move(programmes));
}

Programmes read_programmes(const std::filesystem::path& path) {
  try {
    return parse_programme_key_file(read_file(path, max_programme_file_bytes));
  } catch (const Error& error) {
    throw FileError(path.string(), error);
  }
}

}  // namespace earmark
