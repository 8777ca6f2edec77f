// The value of audioclassifier's property `title-template`.
#pragma once

#include <string>
#include <string_view>

namespace earmark::gst {

/// One line of text with the placeholders {title} and {label}. {{ and }} are literal braces.
class TitleTemplate {
 public:
  /// Throws if `text` is invalid.
  explicit TitleTemplate(std::string text = "");

  bool operator==(const TitleTemplate&) const = default;

  /// Returns the text with its placeholders replaced, and without leading or trailing whitespace.
  /// Braces in `title` and `label` are not interpreted.
  std::string format_title(std::string_view title, std::string_view label) const;

 private:
  std::string text_;
};

}  // namespace earmark::gst
