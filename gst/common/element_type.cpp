// Registers a GObject type and an element factory for each subclass of Element.
#include "common/element_type.hpp"

#include <map>

#include "common/element.hpp"
#include "common/properties.hpp"

namespace earmark::gst {
namespace {

struct ClassData {
  ElementType type;
  ParameterSpecs parameters = {};
  GstDebugCategory* debug_category = nullptr;
};

struct ElementClass {
  GstElementClass parent;
  const ClassData* class_data;
};

struct ElementInstance {
  GstElement parent;
  Element* implementation;
};

std::map<std::string, ClassData>& get_element_registry() {
  static std::map<std::string, ClassData> registry;
  return registry;
}

const ClassData& get_class_data(gpointer object) {
  return *reinterpret_cast<ElementClass*>(G_OBJECT_GET_CLASS(object))->class_data;
}

GstElementClass* get_parent_class() {
  return GST_ELEMENT_CLASS(g_type_class_peek(GST_TYPE_ELEMENT));
}

void set_property(GObject* object, guint property_id, const GValue* value, GParamSpec* /*spec*/) {
  const ParameterSpec& parameter = get_element_parameters(object)[property_id - 1];
  try {
    get_implementation(object).get_property_store().request_change(parameter.name,
                                                                   read_property(parameter, value));
  } catch (const std::exception& error) {
    post_rejection_warning(GST_ELEMENT(object), error);
  }
}

/// GObject calls this once, after all the properties of a g_object_set().
void dispatch_properties_changed(GObject* object, guint spec_count, GParamSpec** specs) {
  // The streaming thread notifies `label`, and must not wait for another thread's validation.
  const bool has_writable_property =
      std::any_of(specs, specs + spec_count,
                  [](const GParamSpec* spec) { return (spec->flags & G_PARAM_WRITABLE) != 0; });
  catch_exceptions(object, ErrorContext::settings, false, [&] {
    if (has_writable_property) get_implementation(object).commit_properties();
    return true;
  });
  G_OBJECT_CLASS(get_parent_class())->dispatch_properties_changed(object, spec_count, specs);
}

void get_property(GObject* object, guint property_id, GValue* value, GParamSpec* /*spec*/) {
  Element& element = get_implementation(object);
  const ParameterSpecs& parameters = get_element_parameters(object);
  if (property_id > parameters.size()) return g_value_set_string(value, element.get_label());
  const ParameterSpec& parameter = parameters[property_id - 1];
  catch_exceptions(object, ErrorContext::settings, false, [&] {
    const Settings settings = element.get_property_store().get_requested_values();
    write_property(parameter,
                   settings.has_key(parameter.name)
                       ? std::optional(settings.get_value(parameter.name))
                       : std::nullopt,
                   value);
    return true;
  });
}

GstStateChangeReturn change_state(GstElement* element, GstStateChange transition) {
  return catch_exceptions(element, ErrorContext::settings, GST_STATE_CHANGE_FAILURE,
                          [&] { return get_implementation(element).change_state(transition); });
}

GstPad* request_new_pad(GstElement* element, GstPadTemplate* /*pad_template*/, const char* name,
                        const GstCaps* /*caps*/) {
  return catch_exceptions<GstPad*>(element, ErrorContext::settings, nullptr, [&] {
    return get_implementation(element).request_sink_pad(name);
  });
}

void release_pad(GstElement* element, GstPad* pad) {
  get_implementation(element).release_sink_pad(pad);
}

void init_instance(GTypeInstance* instance, gpointer klass) {
  auto* self = reinterpret_cast<ElementInstance*>(instance);
  self->implementation =
      static_cast<ElementClass*>(klass)->class_data->type.factory(&self->parent).release();
}

void finalize_instance(GObject* object) {
  delete reinterpret_cast<ElementInstance*>(object)->implementation;
  G_OBJECT_CLASS(get_parent_class())->finalize(object);
}

void add_pad_template(GstElementClass* klass, const char* name, GstPadDirection direction,
                      GstPadPresence presence, const std::string& caps_string) {
  const auto caps = adopt_ref(gst_caps_from_string(caps_string.c_str()));
  GST_MINI_OBJECT_FLAG_SET(caps.get(), GST_MINI_OBJECT_FLAG_MAY_BE_LEAKED);
  gst_element_class_add_pad_template(klass,
                                     gst_pad_template_new(name, direction, presence, caps.get()));
}

void init_class(gpointer klass, gpointer data) {
  const auto* class_data = static_cast<const ClassData*>(data);
  const auto& [type, parameters, debug_category] = *class_data;
  static_cast<ElementClass*>(klass)->class_data = class_data;

  auto* object_class = G_OBJECT_CLASS(klass);
  object_class->set_property = set_property;
  object_class->get_property = get_property;
  object_class->dispatch_properties_changed = dispatch_properties_changed;
  object_class->finalize = finalize_instance;
  guint property_id = 1;
  for (const ParameterSpec& parameter : parameters) {
    const std::string name =
        parameter.name == type.method_parameter_name ? "method" : parameter.name;
    g_object_class_install_property(object_class, property_id++,
                                    make_param_spec(parameter, name, "Earmark-" + type.name));
  }
  if (type.has_label_property) {
    g_object_class_install_property(
        object_class, property_id,
        g_param_spec_string("label", "label",
                            "The label of the latest output; empty before the first decision", "",
                            G_PARAM_READABLE));
  }

  auto* element_class = GST_ELEMENT_CLASS(klass);
  element_class->change_state = change_state;
  gst_element_class_set_metadata(element_class, type.long_name.c_str(), type.classification.c_str(),
                                 type.description.c_str(), "The Earmark authors");
  add_pad_template(element_class, "sink", GST_PAD_SINK, GST_PAD_ALWAYS, type.sink_caps);
  add_pad_template(element_class, "src", GST_PAD_SRC, GST_PAD_ALWAYS, type.src_caps);
  if (!type.has_request_pads) return;
  element_class->request_new_pad = request_new_pad;
  element_class->release_pad = release_pad;
  add_pad_template(element_class, "sink_%u", GST_PAD_SINK, GST_PAD_REQUEST, "ANY");
  add_pad_template(element_class, "src_%u", GST_PAD_SRC, GST_PAD_SOMETIMES, "ANY");
}

}  // namespace

bool register_element(const ElementType& type) {
  return get_element_registry().emplace(type.name, ClassData{type}).second;
}

bool register_element_factories(GstPlugin* plugin) {
  for (auto& [name, class_data] : get_element_registry()) {
    class_data.parameters = class_data.type.get_parameters();
    GST_DEBUG_CATEGORY_INIT(class_data.debug_category, name.c_str(), 0,
                            class_data.type.long_name.c_str());
    GTypeInfo info{};
    info.class_size = sizeof(ElementClass);
    info.class_init = init_class;
    info.class_data = &class_data;
    info.instance_size = sizeof(ElementInstance);
    info.instance_init = init_instance;
    // GStreamer derives the default instance name from the type name without "Gst".
    const std::string type_name = "Gst" + name;
    const GType type = g_type_register_static(GST_TYPE_ELEMENT, type_name.c_str(), &info, {});
    if (!gst_element_register(plugin, name.c_str(), GST_RANK_NONE, type)) return false;
  }
  return true;
}

Element& get_implementation(gpointer element) {
  return *static_cast<ElementInstance*>(element)->implementation;
}

const ParameterSpecs& get_element_parameters(gpointer element) {
  return get_class_data(element).parameters;
}

GstDebugCategory* get_element_debug_category(gpointer element) {
  return get_class_data(element).debug_category;
}

}  // namespace earmark::gst
