// Validates the property values in a gst-launch description.
#include "plugin/sceneswitch/filter_properties.hpp"

#include <fmt/ranges.h>

#include <algorithm>
#include <memory>
#include <span>
#include <string_view>
#include <vector>

#include "base/error.hpp"
#include "common/gst_ptr.hpp"

namespace earmark::gst {
namespace {

struct Assignment {
  std::string name;
  std::string value;

  bool is_for_child() const { return name.find("::") != std::string::npos; }
};

struct ElementDescription {
  std::string factory_name;
  std::vector<Assignment> assignments = {};
};

// The tokens of gst-launch's syntax. A group that does not take part in a match is empty.
constexpr const char* token_pattern = R"re(
    (?<name>@?\w[\w%:-]*) \s*=\s*
      (?: "(?<quoted>(?:\\.|[^"\\])*+)"(?=[\s!)]|$) | (?<unquoted>'[^']*'(?=[\s!)]|$)|(?:\\.|\S)++) )
  | [[:alnum:]-]+/(?:\\.|[^!])++  # caps
  | (?<element>\w[\w%.-]*|[()])
)re";

std::string remove_escapes(std::string_view text) {
  std::string result;
  for (std::size_t i = 0; i < text.size(); ++i)
    result += text[i] == '\\' && i + 1 < text.size() ? text[++i] : text[i];
  return result;
}

/// A pad reference or a bin's parenthesis gives an entry whose factory does not exist.
std::vector<ElementDescription> parse_elements(const std::string& description) {
  const std::unique_ptr<GRegex, decltype(&g_regex_unref)> regex(
      g_regex_new(token_pattern, static_cast<GRegexCompileFlags>(G_REGEX_EXTENDED | G_REGEX_RAW),
                  {}, nullptr),
      g_regex_unref);
  GMatchInfo* raw_match = nullptr;
  g_regex_match(regex.get(), description.c_str(), {}, &raw_match);
  const std::unique_ptr<GMatchInfo, decltype(&g_match_info_free)> match(raw_match,
                                                                        g_match_info_free);
  const auto get_group = [&](const char* name) -> std::string {
    const auto text = adopt_ref(g_match_info_fetch_named(match.get(), name));
    return text ? text.get() : "";
  };
  std::vector<ElementDescription> elements;
  for (; g_match_info_matches(match.get()); g_match_info_next(match.get(), nullptr)) {
    if (!get_group("element").empty()) elements.push_back({get_group("element")});
    if (get_group("name").empty() || elements.empty()) continue;
    elements.back().assignments.push_back(
        {get_group("name"), remove_escapes(get_group("quoted") + get_group("unquoted"))});
  }
  return elements;
}

std::string format_bounds(const auto* spec) {
  return fmt::format("from {} to {}", spec->minimum, spec->maximum);
}

std::string format_nicks(const auto* value_class) {
  std::vector<std::string_view> nicks;
  for (const auto& value : std::span(value_class->values, value_class->n_values))
    nicks.emplace_back(value.value_nick);
  return fmt::to_string(fmt::join(nicks, ", "));
}

/// Returns an empty string if the property's type has no range.
std::string describe_range(GParamSpec* spec) {
  if (G_IS_PARAM_SPEC_DOUBLE(spec)) return format_bounds(G_PARAM_SPEC_DOUBLE(spec));
  if (G_IS_PARAM_SPEC_FLOAT(spec)) return format_bounds(G_PARAM_SPEC_FLOAT(spec));
  if (G_IS_PARAM_SPEC_INT(spec)) return format_bounds(G_PARAM_SPEC_INT(spec));
  if (G_IS_PARAM_SPEC_UINT(spec)) return format_bounds(G_PARAM_SPEC_UINT(spec));
  if (G_IS_PARAM_SPEC_LONG(spec)) return format_bounds(G_PARAM_SPEC_LONG(spec));
  if (G_IS_PARAM_SPEC_ULONG(spec)) return format_bounds(G_PARAM_SPEC_ULONG(spec));
  if (G_IS_PARAM_SPEC_INT64(spec)) return format_bounds(G_PARAM_SPEC_INT64(spec));
  if (G_IS_PARAM_SPEC_UINT64(spec)) return format_bounds(G_PARAM_SPEC_UINT64(spec));
  if (G_IS_PARAM_SPEC_UCHAR(spec)) return format_bounds(G_PARAM_SPEC_UCHAR(spec));
  if (G_IS_PARAM_SPEC_BOOLEAN(spec)) return "true or false";
  if (G_IS_PARAM_SPEC_ENUM(spec))
    return "one of: " + format_nicks(G_PARAM_SPEC_ENUM(spec)->enum_class);
  if (G_IS_PARAM_SPEC_FLAGS(spec))
    return "a sum of: " + format_nicks(G_PARAM_SPEC_FLAGS(spec)->flags_class);
  if (GST_IS_PARAM_SPEC_FRACTION(spec)) {
    const GstParamSpecFraction* fraction = GST_PARAM_SPEC_FRACTION(spec);
    return fmt::format("from {}/{} to {}/{}", fraction->min_num, fraction->min_den,
                       fraction->max_num, fraction->max_den);
  }
  GParamSpec* item_spec =
      GST_IS_PARAM_SPEC_ARRAY_LIST(spec) ? GST_PARAM_SPEC_ARRAY_LIST(spec)->element_spec : nullptr;
  const std::string item_range = item_spec != nullptr ? describe_range(item_spec) : "";
  return item_range.empty() ? "" : "an array, each item " + item_range;
}

void validate_assignment(GstElement* element, const std::string& factory_name,
                         const Assignment& assignment) {
  const auto& [name, text] = assignment;
  GParamSpec* spec = g_object_class_find_property(G_OBJECT_GET_CLASS(element), name.c_str());
  if (assignment.is_for_child() && GST_IS_CHILD_PROXY(element))
    gst_child_proxy_lookup(GST_CHILD_PROXY(element), name.c_str(), nullptr, &spec);
  if (spec == nullptr) return;
  if ((spec->flags & G_PARAM_WRITABLE) == 0)
    throw Error("{} has {}={}, but {} is read-only", factory_name, name, text, name);
  const std::string range = describe_range(spec);
  if (range.empty()) return;

  GValue value = G_VALUE_INIT;
  const std::unique_ptr<GValue, decltype(&g_value_unset)> value_guard(
      g_value_init(&value, spec->value_type), g_value_unset);
  if (!gst_value_deserialize_with_pspec(&value, text.c_str(), spec) ||
      g_param_value_validate(spec, &value))
    throw Error("{} has {}={}, but {} must be {}", factory_name, name, text, name, range);
  // The value may create children, as an equalizer's num-bands does.
  if (GST_IS_CHILD_PROXY(element) && !assignment.is_for_child() &&
      (spec->flags & G_PARAM_CONSTRUCT_ONLY) == 0)
    g_object_set_property(G_OBJECT(element), spec->name, &value);
}

}  // namespace

void validate_filter_properties(const std::string& description) {
  for (auto& [factory_name, assignments] : parse_elements(description)) {
    GstElement* floating_element =
        assignments.empty() ? nullptr : gst_element_factory_make(factory_name.c_str(), nullptr);
    if (floating_element == nullptr) continue;
    const auto element = adopt_ref(GST_ELEMENT(gst_object_ref_sink(floating_element)));
    // gst_parse_launch() sets the properties of children last.
    std::ranges::stable_sort(assignments, {}, &Assignment::is_for_child);
    for (const Assignment& assignment : assignments)
      validate_assignment(element.get(), factory_name, assignment);
  }
}

}  // namespace earmark::gst
