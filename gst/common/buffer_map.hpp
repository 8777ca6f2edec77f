// Maps, creates and converts the contents of GstBuffers.
#pragma once

#include <span>

#include "base/error.hpp"
#include "common/gst_ptr.hpp"

namespace earmark::gst {

/// Maps a buffer's bytes for the lifetime of this object.
class BufferMap {
 public:
  explicit BufferMap(GstBuffer* buffer, GstMapFlags flags = GST_MAP_READ) : buffer_(buffer) {
    if (!gst_buffer_map(buffer, &map_, flags))
      throw Error("cannot map a buffer of {} bytes", gst_buffer_get_size(buffer));
  }
  BufferMap(const BufferMap&) = delete;
  BufferMap& operator=(const BufferMap&) = delete;
  ~BufferMap() { gst_buffer_unmap(buffer_, &map_); }

  template <typename T>
  std::span<T> as_span() const {
    return {reinterpret_cast<T*>(map_.data), map_.size / sizeof(T)};
  }

 private:
  GstBuffer* buffer_;
  GstMapInfo map_{};
};

/// Maps a buffer's samples for the lifetime of this object. Planar audio has one plane for each
/// channel, and interleaved audio has a single plane.
class AudioBufferMap {
 public:
  AudioBufferMap(GstBuffer* buffer, const GstAudioInfo& info, GstMapFlags flags) {
    const bool is_planar = GST_AUDIO_INFO_LAYOUT(&info) == GST_AUDIO_LAYOUT_NON_INTERLEAVED;
    if (is_planar && gst_buffer_get_audio_meta(buffer) == nullptr) {
      throw Error("caps have layout=non-interleaved, but the buffer has no GstAudioMeta");
    }
    if (!gst_audio_buffer_map(&map_, &info, buffer, flags))
      throw Error("cannot map a buffer of {} bytes as {} audio", gst_buffer_get_size(buffer),
                  info.finfo->name);
  }
  AudioBufferMap(const AudioBufferMap&) = delete;
  AudioBufferMap& operator=(const AudioBufferMap&) = delete;
  ~AudioBufferMap() { gst_audio_buffer_unmap(&map_); }

  std::size_t get_frame_count() const { return map_.n_samples; }
  std::span<void* const> get_planes() const {
    return {map_.planes, static_cast<std::size_t>(map_.n_planes)};
  }

 private:
  GstAudioBuffer map_{};
};

/// Returns a buffer with a copy of `data`.
template <typename T>
GstPtr<GstBuffer> make_buffer(std::span<T> data) {
  return adopt_ref(gst_buffer_new_memdup(data.data(), data.size_bytes()));
}

/// If `buffer` belongs to a pool, replaces it with a copy that shares no memory with it.
inline void copy_pooled_buffer(GstPtr<GstBuffer>& buffer) {
  if (buffer->pool != nullptr) buffer.reset(gst_buffer_copy_deep(buffer.get()));
}

/// Call this before queueing `buffer`: upstream stalls once all buffers of a limited pool are held.
inline void release_limited_pool(GstPtr<GstBuffer>& buffer) {
  // A smaller buffer is copied in less time than the pool's configuration is read.
  constexpr std::size_t min_shared_bytes = 16384;
  guint max_buffer_count = 1;
  if (buffer->pool != nullptr && gst_buffer_get_size(buffer.get()) >= min_shared_bytes) {
    gst_buffer_pool_config_get_params(adopt_ref(gst_buffer_pool_get_config(buffer->pool)).get(),
                                      nullptr, nullptr, nullptr, &max_buffer_count);
  }
  if (max_buffer_count > 0) copy_pooled_buffer(buffer);
}

/// Copies every meta except GstAudioMeta, which describes the memory layout of `source` only.
inline void copy_metas(GstBuffer* source, GstBuffer* destination) {
  GstMetaTransformCopy copy_region{FALSE, 0, static_cast<gsize>(-1)};
  for (gpointer state = nullptr; GstMeta* meta = gst_buffer_iterate_meta(source, &state);) {
    if (meta->info->api != GST_AUDIO_META_API_TYPE && meta->info->transform_func != nullptr)
      meta->info->transform_func(destination, meta, source, _gst_meta_transform_copy, &copy_region);
  }
}

/// `input_info` and `output_info` must have the same rate and channel count.
inline GstPtr<GstAudioConverter> make_audio_converter(GstAudioInfo input_info,
                                                      GstAudioInfo output_info) {
  // GstAudioConverter crashes with more than 63 channels.
  if (input_info.channels > 63)
    throw Error("caps have channels={}, expected at most 63", input_info.channels);
  auto converter = adopt_ref(
      gst_audio_converter_new(GST_AUDIO_CONVERTER_FLAG_NONE, &input_info, &output_info, nullptr));
  if (!converter)
    throw Error("cannot convert audio from format={} to format={}", input_info.finfo->name,
                output_info.finfo->name);
  return converter;
}

}  // namespace earmark::gst
