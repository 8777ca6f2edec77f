// Caches the model that an element's `model` property names.
#include "common/model_cache.hpp"

namespace earmark::gst {

template <typename ModelType, auto load_function>
auto BasicModelCache<ModelType, load_function>::get_model(const std::string& name) -> ModelPointer {
  const std::scoped_lock lock(mutex_);
  if (!model_ || name != model_name_) {
    model_ = load_function(name);
    model_name_ = name;
    LOG_ELEMENT(element_, INFO, "loaded model {}", name);
  }
  return model_;
}

template <typename ModelType, auto load_function>
auto BasicModelCache<ModelType, load_function>::try_get_model(const std::string& name)
    -> ModelPointer {
  try {
    return get_model(name);
  } catch (const Error&) {
    return nullptr;
  }
}

template <typename ModelType, auto load_function>
void BasicModelCache<ModelType, load_function>::invalidate_cache() {
  const std::scoped_lock lock(mutex_);
  model_.reset();
}

template class BasicModelCache<Model, load_model>;
template class BasicModelCache<EventModel, load_event_model>;

}  // namespace earmark::gst
