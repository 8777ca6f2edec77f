// Loads the built-in models and users' model files, and shares each between streams.
#include "engine/model_loader.hpp"

#include <gio/gio.h>
#include <sys/stat.h>

#include <map>
#include <mutex>

#include "base/files.hpp"
#include "base/glib_handles.hpp"
#include "base/text.hpp"
#include "model/event_model.hpp"

extern "C" GResource* earmark_models_get_resource();

namespace earmark {
namespace {

/// Null if no built-in model has this name.
GlibPtr<GBytes> find_builtin_model(const std::string& name) {
  if (name.empty() || name.find('/') != std::string::npos) return nullptr;
  return GlibPtr<GBytes>(g_resource_lookup_data(earmark_models_get_resource(),
                                                ("/earmark/" + name).c_str(),
                                                G_RESOURCE_LOOKUP_FLAGS_NONE, nullptr));
}

ModelFile read_model_file(const std::string& name) {
  const auto bytes = find_builtin_model(name);
  return bytes ? ModelFile::parse(get_bytes(bytes), false) : ModelFile::from_file(name);
}

auto add_model_name_to_errors(const std::string& name, const auto& function) {
  try {
    return function();
  } catch (const Error& error) {
    throw FileError("model " + sanitise_text(name), error);
  }
}

/// Returns a cached built-in model, so that each is parsed once.
template <typename ModelType>
std::shared_ptr<const ModelType> load_builtin_model(const std::string& name) {
  static std::mutex mutex;
  static std::map<std::string, std::shared_ptr<const ModelType>> loaded_models;
  const std::scoped_lock lock(mutex);
  auto& model = loaded_models[name];
  if (!model) model = std::make_shared<ModelType>(read_model_file(name));
  return model;
}

/// Returns a cached model, so that all the streams that use one version of a file share it.
template <typename ModelType>
std::shared_ptr<const ModelType> load_user_model(const std::string& path) {
  struct stat status {};
  if (stat(path.c_str(), &status) != 0) throw FileError::from_errno();
  using FileVersion = std::array<std::int64_t, 5>;
  const FileVersion version{static_cast<std::int64_t>(status.st_dev),
                            static_cast<std::int64_t>(status.st_ino), status.st_size,
                            status.st_ctim.tv_sec, status.st_ctim.tv_nsec};
  static std::mutex mutex;
  static std::map<FileVersion, std::weak_ptr<const ModelType>> models_in_use;
  const std::scoped_lock lock(mutex);
  std::erase_if(models_in_use, [](const auto& entry) { return entry.second.expired(); });
  auto model = models_in_use[version].lock();
  if (!model) models_in_use[version] = model = std::make_shared<ModelType>(read_model_file(path));
  return model;
}

template <typename ModelType>
std::shared_ptr<const ModelType> load_shared_model(const std::string& name) {
  return add_model_name_to_errors(name, [&] {
    return is_builtin_model(name) ? load_builtin_model<ModelType>(name)
                                  : load_user_model<ModelType>(name);
  });
}

}  // namespace

SharedModel load_model(const std::string& name) { return load_shared_model<Model>(name); }

SharedEventModel load_event_model(const std::string& name) {
  return load_shared_model<EventModel>(name);
}

ResultTier find_model_tier(const std::string& name) {
  const ModelFile file = add_model_name_to_errors(name, [&] { return read_model_file(name); });
  return file.is_event_model() ? ResultTier::events : ResultTier::classes;
}

bool is_builtin_model(const std::string& name) { return find_builtin_model(name) != nullptr; }

std::string read_builtin_model(const std::string& name) {
  return std::string(get_bytes(find_builtin_model(name)));
}

ParameterSpec make_model_parameter(const std::string& default_name) {
  return {"model",
          ValueType::text,
          default_name,
          0,
          0,
          "A built-in model (default, scenes, chu2008, chu2008-8k), or a file's path"};
}

}  // namespace earmark
