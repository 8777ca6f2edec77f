// A custom query with which a feature element obtains the model of an `audioclassifier` downstream.
#include "common/model_query.hpp"

#include "common/pad_helpers.hpp"

namespace earmark::gst {
namespace {

constexpr const char* model_query_name = "earmark-model";

}  // namespace

SharedModel query_downstream_model(GstPad* src_pad) {
  SharedModel model;  // The query is synchronous, so this outlives the pointer in it.
  const auto query = adopt_ref(gst_query_new_custom(
      GST_QUERY_CUSTOM,
      gst_structure_new(model_query_name, "result", G_TYPE_POINTER, &model, nullptr)));
  gst_pad_peer_query(src_pad, query.get());
  return model;
}

bool is_model_query(GstQuery* query) { return is_custom_query(query, model_query_name); }

void answer_model_query(GstQuery* query, const SharedModel& model) {
  gpointer result_pointer = nullptr;
  gst_structure_get(gst_query_get_structure(query), "result", G_TYPE_POINTER, &result_pointer,
                    nullptr);
  if (result_pointer != nullptr) *static_cast<SharedModel*>(result_pointer) = model;
}

}  // namespace earmark::gst
