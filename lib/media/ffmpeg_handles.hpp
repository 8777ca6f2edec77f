// Owning pointers to FFmpeg's types, and its error codes as text.
#pragma once

extern "C" {
#include <libavcodec/avcodec.h>
#include <libavformat/avformat.h>
#include <libswresample/swresample.h>
}

#include <array>
#include <cerrno>
#include <memory>
#include <string>
#include <utility>

#include "base/error.hpp"

namespace earmark::media {

struct FfmpegDeleter {
  void operator()(AVCodecContext* context) const { avcodec_free_context(&context); }
  void operator()(AVFrame* frame) const { av_frame_free(&frame); }
  void operator()(AVPacket* packet) const { av_packet_free(&packet); }
  void operator()(SwrContext* context) const { swr_free(&context); }
};

template <typename T>
using FfmpegPtr = std::unique_ptr<T, FfmpegDeleter>;

/// Returns the result of one of FFmpeg's allocators, or throws if it is null.
template <typename T>
T* check_allocation(T* pointer) {
  if (pointer == nullptr) throw std::bad_alloc();
  return pointer;
}

/// Like check_allocation(), and takes ownership.
template <typename T>
FfmpegPtr<T> adopt_allocation(T* pointer) {
  return FfmpegPtr<T>(check_allocation(pointer));
}

class Dictionary {
 public:
  Dictionary(std::initializer_list<std::pair<const char*, std::string>> entries = {}) {
    for (const auto& [key, value] : entries) set_entry(key, value);
  }
  Dictionary(Dictionary&& other) noexcept : entries_(std::exchange(other.entries_, nullptr)) {}
  Dictionary& operator=(Dictionary&&) = delete;
  ~Dictionary() { av_dict_free(&entries_); }

  void set_entry(const char* key, const std::string& value) {
    av_dict_set(&entries_, key, value.c_str(), 0);
  }
  AVDictionary** get_address() { return &entries_; }

 private:
  AVDictionary* entries_ = nullptr;
};

constexpr AVRational nanosecond_time_base{1, 1'000'000'000};

inline std::string_view get_payload(const AVPacket& packet) {
  return {reinterpret_cast<const char*>(packet.data), static_cast<std::size_t>(packet.size)};
}

inline std::string describe_status(int status) {
  std::array<char, AV_ERROR_MAX_STRING_SIZE> text{};
  av_strerror(status, text.data(), text.size());
  return text.data();
}

/// Returns `status`, or throws if it is an error code.
inline int check_status(int status) {
  if (status < 0) throw Error("{}", describe_status(status));
  return status;
}

/// Throws the error in `errno` unless `success`.
inline void check_system_call(bool success) { check_status(success ? 0 : AVERROR(errno)); }

}  // namespace earmark::media
