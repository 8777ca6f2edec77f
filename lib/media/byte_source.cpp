// The bytes of an input, as libavformat reads them.
#include "media/byte_source.hpp"

#include <fcntl.h>
#include <poll.h>
#include <sys/stat.h>

namespace earmark::media {
namespace {

constexpr int buffer_size = 1 << 16;
constexpr std::chrono::milliseconds poll_interval{100};

}  // namespace

void set_network_options(Dictionary& options) {
  options.set_entry(
      "protocol_whitelist",
      "http,https,httpproxy,crypto,tcp,tls,udp,rtp,srtp,rtmp,rtmps,srt,rist,mmsh,mmst,"
      "ftp,sftp");
  options.set_entry("rw_timeout", std::to_string(network_timeout.count()));
  options.set_entry("tls_verify", "1");
}

AVIOInterruptCB make_interrupt_callback(const ReadOptions& options) {
  return {[](void* data) { return static_cast<ReadOptions*>(data)->should_stop() ? 1 : 0; },
          const_cast<ReadOptions*>(&options)};
}

ByteSource::ByteSource(const Location& location, const ReadOptions& options) : options_(options) {
  if (!location.is_url()) {
    open_file(location);
    return;
  }
  Dictionary network_options;
  set_network_options(network_options);
  const AVIOInterruptCB callback = make_interrupt_callback(options);
  const int status = avio_open2(&context_, location.get_target().c_str(), AVIO_FLAG_READ, &callback,
                                network_options.get_address());
  if (status < 0) throw Error("cannot open the URL: {}", describe_status(status));
}

ByteSource::~ByteSource() {
  if (!descriptor_.is_open()) {
    avio_closep(&context_);
  } else {
    av_freep(static_cast<void*>(&context_->buffer));
    avio_context_free(&context_);
  }
}

// The descriptor is ours, so that FFmpeg never takes a file's name for a protocol, and so that a
// wait on a pipe can be interrupted.
void ByteSource::open_file(const Location& location) {
  descriptor_ =
      FileDescriptor(location.is_standard_input()
                         ? dup(STDIN_FILENO)
                         : open(location.get_target().c_str(), O_RDONLY | O_CLOEXEC | O_NONBLOCK));
  struct stat status {};
  check_system_call(descriptor_.is_open() && fstat(descriptor_.get_value(), &status) == 0);
  if (S_ISDIR(status.st_mode)) throw Error("is a directory");
  is_seekable_file_ = S_ISREG(status.st_mode) && lseek(descriptor_.get_value(), 0, SEEK_CUR) == 0;
  if (is_seekable_file_ && status.st_size == 0) throw NotMediaError("the file is empty");

  const auto read_callback = +[](void* self, std::uint8_t* buffer, int size) {
    return static_cast<ByteSource*>(self)->read_chunk(buffer, size);
  };
  const auto seek_callback = +[](void* self, std::int64_t offset, int whence) {
    return static_cast<ByteSource*>(self)->seek_file(offset, whence);
  };
  context_ = check_allocation(avio_alloc_context(static_cast<std::uint8_t*>(av_malloc(buffer_size)),
                                                 buffer_size, 0, this, read_callback, nullptr,
                                                 is_seekable_file_ ? seek_callback : nullptr));
}

int ByteSource::read_chunk(std::uint8_t* buffer, int size) {
  if (const auto now = std::chrono::steady_clock::now();
      is_seekable_file_ && now - last_progress_time_ >= poll_interval) {
    last_progress_time_ = now;
    options_.on_progress(static_cast<double>(seek_file(0, SEEK_CUR)) /
                         static_cast<double>(std::max<std::int64_t>(get_file_size(), 1)));
  }
  while (!options_.should_stop()) {
    pollfd request{descriptor_.get_value(), POLLIN, 0};
    if (!is_seekable_file_ && poll(&request, 1, poll_interval.count()) <= 0) continue;
    const ssize_t byte_count = read(descriptor_.get_value(), buffer, size);
    if (byte_count >= 0) return byte_count > 0 ? static_cast<int>(byte_count) : AVERROR_EOF;
    if (errno != EINTR && errno != EAGAIN) return AVERROR(errno);
  }
  return AVERROR_EOF;
}

std::int64_t ByteSource::seek_file(std::int64_t offset, int whence) const {
  if (whence == AVSEEK_SIZE) return get_file_size();
  const off_t position = lseek(descriptor_.get_value(), offset, whence & ~AVSEEK_FORCE);
  return position >= 0 ? position : AVERROR(errno);
}

std::int64_t ByteSource::get_file_size() const {
  struct stat status {};
  return fstat(descriptor_.get_value(), &status) == 0 ? status.st_size : AVERROR(errno);
}

void ByteSource::save_probed_bytes() { probed_bytes_.assign(context_->buffer, context_->buf_end); }

std::optional<std::uint64_t> ByteSource::get_size() const {
  if (const std::int64_t size = avio_size(context_); size > 0) return size;
  return context_->eof_reached != 0 ? std::optional<std::uint64_t>(context_->pos) : std::nullopt;
}

std::string ByteSource::read_bytes(std::uint64_t offset, std::size_t count) const {
  if (!is_seekable_file_)
    return probed_bytes_.substr(std::min<std::uint64_t>(offset, probed_bytes_.size()), count);
  return descriptor_.read_bytes_at(offset, count);
}

std::uint64_t ByteSource::read_integer(std::uint64_t offset, std::size_t size,
                                       std::endian byte_order) const {
  std::string bytes = read_bytes(offset, size);
  if (byte_order == std::endian::little) std::ranges::reverse(bytes);
  std::uint64_t value = 0;
  for (const unsigned char byte : bytes) value = value << 8U | byte;
  return value;
}

}  // namespace earmark::media
