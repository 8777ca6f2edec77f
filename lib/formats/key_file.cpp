// Parses INI-style configuration files.
#include "formats/key_file.hpp"

#include "base/error.hpp"
#include "base/glib_handles.hpp"
#include "base/text.hpp"

namespace earmark {

std::vector<KeyFileGroup> parse_key_file(const std::string& ini_text) {
  std::string text;
  for (const std::string& line : split_and_trim(ini_text, '\n'))
    text += (line.starts_with(';') ? "" : line) + '\n';
  const GlibPtr<GKeyFile> key_file(g_key_file_new());
  if (GError* error = nullptr;
      !g_key_file_load_from_data(key_file.get(), text.data(), text.size(), G_KEY_FILE_NONE, &error))
    throw Error("{}", GlibPtr<GError>(error)->message);

  std::vector<KeyFileGroup> groups;
  const GlibPtr<char*> names(g_key_file_get_groups(key_file.get(), nullptr));
  for (char** name = names.get(); *name != nullptr; ++name) {
    KeyFileGroup& group = groups.emplace_back(KeyFileGroup{*name, {}});
    const GlibPtr<char*> keys(g_key_file_get_keys(key_file.get(), *name, nullptr, nullptr));
    for (char** key = keys.get(); *key != nullptr; ++key) {
      const GlibString value(g_key_file_get_value(key_file.get(), *name, *key, nullptr));
      if (!group.values.try_emplace(casefold_text(*key), trim_whitespace(value.get())).second)
        throw Error("[{}] has {} twice", *name, casefold_text(*key));
    }
  }
  return groups;
}

}  // namespace earmark
