// Splits and joins lists of labels. A label of a user's model may itself contain commas.
#include "formats/label_list.hpp"

#include <fmt/ranges.h>

#include <algorithm>
#include <set>

#include "base/text.hpp"

namespace earmark {

std::vector<std::string> split_label_list(
    std::string_view label_list, const std::function<bool(const std::string&)>& is_known_key) {
  // It keeps the time linear in the length of `label_list`.
  constexpr std::size_t max_run_part_count = 32;
  std::vector<std::string> labels;
  for (std::size_t start = 0; start <= label_list.size();) {
    const auto find_part_end = [&](std::size_t offset) {
      return std::min(label_list.find(',', offset), label_list.size());
    };
    std::size_t label_end = find_part_end(start);
    std::size_t run_end = label_end;
    for (std::size_t count = 1; count < max_run_part_count && run_end < label_list.size();
         ++count) {
      run_end = find_part_end(run_end + 1);
      if (is_known_key(make_label_key(label_list.substr(start, run_end - start))))
        label_end = run_end;
    }
    labels.push_back(trim_whitespace(label_list.substr(start, label_end - start)));
    start = label_end + 1;
  }
  return labels;
}

std::vector<std::string> split_label_list(std::string_view label_list,
                                          const std::vector<std::string>& known_labels) {
  std::set<std::string> keys;
  for (const std::string& label : known_labels) keys.insert(make_label_key(label));
  return split_label_list(label_list, [&](const std::string& key) { return keys.contains(key); });
}

// The space before each comma distinguishes the labels "a" and "b" from a label "a,b" or "a, b".
std::string join_label_list(const std::vector<std::string>& labels) {
  return fmt::format("{}", fmt::join(labels, " , "));
}

std::optional<std::size_t> find_label_by_key(const std::vector<std::string>& labels,
                                             std::string_view name) {
  // Two labels have the same key if they differ only in white space.
  auto match = std::ranges::find(labels, name);
  if (match == labels.end())
    match = std::ranges::find(labels, make_label_key(name), make_label_key);
  if (match == labels.end()) return std::nullopt;
  return static_cast<std::size_t>(match - labels.begin());
}

}  // namespace earmark
