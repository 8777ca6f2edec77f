// Registers a GObject type and an element factory for each subclass of Element.
#pragma once

#include <gst/gst.h>

#include <memory>

#include "base/settings.hpp"

namespace earmark::gst {

class Element;

struct ElementType {
  std::string name;
  std::string long_name;
  std::string classification;
  std::string description;
  std::string sink_caps;
  std::string src_caps;
  /// Called at plugin initialisation, since methods register their parameters in static
  /// initialisers.
  ParameterSpecs (*get_parameters)();
  std::unique_ptr<Element> (*factory)(GstElement*);
  /// The parameter, if any, that is exposed as the property `method`.
  std::string method_parameter_name = {};
  /// Adds the read-only property `label`.
  bool has_label_property = false;
  /// Adds the pad templates `sink_%u` and `src_%u`, for any caps.
  bool has_request_pads = false;
};

/// Each element calls this from its own file: `const bool is_registered = register_element({...});`
bool register_element(const ElementType& type);
bool register_element_factories(GstPlugin* plugin);

// In these three, `element` must be a GstElement of this plugin.

Element& get_implementation(gpointer element);
const ParameterSpecs& get_element_parameters(gpointer element);
GstDebugCategory* get_element_debug_category(gpointer element);

}  // namespace earmark::gst
