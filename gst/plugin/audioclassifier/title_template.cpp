// The value of audioclassifier's property `title-template`.
#include "plugin/audioclassifier/title_template.hpp"

#include <algorithm>
#include <array>

#include "base/error.hpp"
#include "base/text.hpp"

namespace earmark::gst {

// The syntax is a subset of fmt's. It excludes positional arguments and format specifications.
TitleTemplate::TitleTemplate(std::string text) : text_(std::move(text)) {
  if (text_ != sanitise_text(text_))
    throw Error("title-template \"{}\" is not one line of UTF-8 text", sanitise_text(text_));
  constexpr std::array<std::string_view, 4> tokens{"{title}", "{label}", "{{", "}}"};
  for (std::size_t index = 0; (index = text_.find_first_of("{}", index)) != std::string::npos;) {
    const std::string_view suffix = std::string_view(text_).substr(index);
    const auto* token =
        std::ranges::find_if(tokens, [&](auto prefix) { return suffix.starts_with(prefix); });
    if (token == tokens.end()) {
      throw Error(R"(title-template "{}" is invalid at "{}": expected one of {})", text_, suffix,
                  fmt::join(tokens, " "));
    }
    index += token->size();
  }
}

std::string TitleTemplate::format_title(std::string_view title, std::string_view label) const {
  return trim_whitespace(
      fmt::format(fmt::runtime(text_), fmt::arg("title", title), fmt::arg("label", label)));
}

}  // namespace earmark::gst
