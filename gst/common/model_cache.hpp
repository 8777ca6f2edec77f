// Caches the model that an element's `model` property names.
#pragma once

#include <mutex>

#include "common/element.hpp"
#include "engine/model_loader.hpp"

namespace earmark::gst {

/// Holds the most recently loaded model. Thread-safe.
template <typename ModelType, auto load_function>
class BasicModelCache {
 public:
  using ModelPointer = std::shared_ptr<const ModelType>;

  explicit BasicModelCache(const Element& element) : element_(element) {}

  /// Loads the model unless `name` is the cached one. Throws if it cannot be loaded.
  ModelPointer get_model(const std::string& name);
  /// Returns null instead of throwing, for query handlers, which must not post errors.
  ModelPointer try_get_model(const std::string& name);
  /// Makes the next get_model() read the file again.
  void invalidate_cache();

 private:
  const Element& element_;
  std::mutex mutex_;
  std::string model_name_;
  ModelPointer model_;
};

using ModelCache = BasicModelCache<Model, load_model>;
using EventModelCache = BasicModelCache<EventModel, load_event_model>;

}  // namespace earmark::gst
