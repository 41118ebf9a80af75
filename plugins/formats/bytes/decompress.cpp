#include <rowmill/error.hpp>

#define ZLIB_CONST
#include <bzlib.h>
#include <lz4.h>
#include <snappy-c.h>
#include <zlib.h>
#include <zstd.h>

#include <algorithm>
#include <span>

#include "plugins/formats/bytes/source.hpp"

namespace rowmill::formats {
namespace {

[[noreturn]] void refuse(std::string_view codec, std::string_view fault) {
  throw Error(ErrorCode::damaged, "the " + std::string(codec) + " data is " + std::string(fault));
}

// What one call to a library did.
struct Step {
  size_t input_left = 0;
  size_t output_left = 0;
  bool member_ended = false;
  const char* fault = nullptr;
};

class Inflater {
 public:
  // Reads the gzip wrapper and the zlib one.
  Inflater() {
    if (inflateInit2(&stream_, MAX_WBITS + 32) != Z_OK) throw std::bad_alloc();
  }
  Inflater(const Inflater&) = delete;
  ~Inflater() { inflateEnd(&stream_); }

  Step step(std::string_view input, std::span<char> output) {
    stream_.next_in = reinterpret_cast<const Bytef*>(input.data());
    stream_.avail_in = static_cast<uInt>(input.size());
    stream_.next_out = reinterpret_cast<Bytef*>(output.data());
    stream_.avail_out = static_cast<uInt>(output.size());
    const int status = inflate(&stream_, Z_NO_FLUSH);
    Step done{stream_.avail_in, stream_.avail_out, status == Z_STREAM_END};
    if (done.member_ended) {
      inflateReset(&stream_);
    } else if (status != Z_OK && status != Z_BUF_ERROR) {
      done.fault = stream_.msg != nullptr ? stream_.msg : zError(status);
    }
    return done;
  }

 private:
  z_stream stream_{};
};

class ZstdDecoder {
 public:
  ZstdDecoder() {
    if (!context_) throw std::bad_alloc();
  }

  Step step(std::string_view input, std::span<char> output) {
    ZSTD_inBuffer in{input.data(), input.size(), 0};
    ZSTD_outBuffer out{output.data(), output.size(), 0};
    const size_t status = ZSTD_decompressStream(context_.get(), &out, &in);
    return {in.size - in.pos, out.size - out.pos, status == 0,
            ZSTD_isError(status) != 0 ? ZSTD_getErrorName(status) : nullptr};
  }

 private:
  std::unique_ptr<ZSTD_DCtx, decltype(&ZSTD_freeDCtx)> context_{ZSTD_createDCtx(), ZSTD_freeDCtx};
};

class Bzip2Decoder {
 public:
  Bzip2Decoder() { start(); }
  Bzip2Decoder(const Bzip2Decoder&) = delete;
  ~Bzip2Decoder() { BZ2_bzDecompressEnd(&stream_); }

  Step step(std::string_view input, std::span<char> output) {
    stream_.next_in = const_cast<char*>(input.data());
    stream_.avail_in = static_cast<unsigned>(input.size());
    stream_.next_out = output.data();
    stream_.avail_out = static_cast<unsigned>(output.size());
    const int status = BZ2_bzDecompress(&stream_);
    const Step done{stream_.avail_in, stream_.avail_out, status == BZ_STREAM_END,
                    status < 0 ? "a block fails its check" : nullptr};
    if (done.member_ended) {
      BZ2_bzDecompressEnd(&stream_);
      start();
    }
    return done;
  }

 private:
  void start() {
    if (BZ2_bzDecompressInit(&stream_, 0, 0) != BZ_OK) throw std::bad_alloc();
  }

  bz_stream stream_{};
};

template <class Decoder>
class Members final : public Source {
 public:
  Members(std::string_view name, std::unique_ptr<Source> compressed)
      : name_(name), input_(std::move(compressed)) {}

  size_t read(char* target, size_t count) override {
    for (;;) {
      const bool has_input = input_.has(1);
      const std::string_view input = input_.bytes();
      if (between_members_ && !has_input) return 0;
      if (between_members_ && input[0] == '\0') {  // padding, as tape and block devices leave
        input_.use(std::min(input.find_first_not_of('\0'), input.size()));
        continue;
      }
      const Step step = decoder_.step(input, {target, count});
      if (step.fault != nullptr) refuse(name_, std::string("damaged: ") + step.fault);
      input_.use(input.size() - step.input_left);
      between_members_ = step.member_ended;
      if (step.output_left < count) return count - step.output_left;
      if (!has_input && !between_members_) refuse(name_, "cut off");
    }
  }

 private:
  std::string_view name_;
  Lookahead input_;
  Decoder decoder_;
  bool between_members_ = false;
};

// Hadoop's framing of Snappy and LZ4: blocks, each its plain size and then chunks, each after its own size.
class HadoopBlocks final : public Source {
 public:
  HadoopBlocks(Codec codec, std::unique_ptr<Source> compressed)
      : is_lz4_(codec == Codec::hadoop_lz4), input_(std::move(compressed)) {}

  size_t read(char* target, size_t count) override {
    while (served_ == plain_.size()) {
      while (block_left_ == 0) {
        if (!input_.has(1)) return 0;
        block_left_ = read_size();
      }
      read_chunk();
    }
    count = std::min(count, plain_.size() - served_);
    std::memcpy(target, plain_.data() + served_, count);
    served_ += count;
    return count;
  }

 private:
  // Neither codec makes more than this many bytes of one.
  static constexpr size_t greatest_ratio = 255;

  std::string_view name() const { return is_lz4_ ? "LZ4" : "Snappy"; }

  std::string_view take(size_t count) {
    if (!input_.has(count)) refuse(name(), "cut off");
    const std::string_view bytes = input_.bytes().substr(0, count);
    input_.use(count);
    return bytes;
  }

  size_t read_size() {
    const uint32_t size = load_big_endian(take(4).data());
    if (size > INT32_MAX) refuse(name(), "damaged");
    return size;
  }

  void read_chunk() {
    const std::string_view chunk = take(read_size());
    size_t size = std::min(block_left_, chunk.size() * greatest_ratio);
    plain_.resize(size);
    if (is_lz4_) {
      const int made = LZ4_decompress_safe(chunk.data(), plain_.data(), static_cast<int>(chunk.size()),
                                           static_cast<int>(size));
      if (made < 0) refuse(name(), "damaged");
      size = static_cast<size_t>(made);
    } else if (snappy_uncompress(chunk.data(), chunk.size(), plain_.data(), &size) != SNAPPY_OK) {
      refuse(name(), "damaged");
    }
    plain_.resize(size);
    block_left_ -= size;
    served_ = 0;
  }

  bool is_lz4_;
  Lookahead input_;
  Buffer plain_;
  size_t served_ = 0;
  size_t block_left_ = 0;
};

}  // namespace

std::optional<Codec> codec_of(std::string_view start) {
  using namespace std::string_view_literals;
  start = start.substr(0, codec_mark_bytes);
  if (start.starts_with("\x1F\x8B")) return Codec::gzip;
  // The second is a skippable frame, with which pzstd begins.
  if (start.starts_with("\x28\xB5\x2F\xFD") || start.starts_with("P*M\x18")) return Codec::zstd;
  // Text can begin with BZh too, so the mark of a block, or of the stream's end, must follow.
  if (start.starts_with("BZh") && start.size() > 4 && start[3] >= '1' && start[3] <= '9' &&
      ("1AY&SY"sv.starts_with(start.substr(4)) || "\x17rE8P\x90"sv.starts_with(start.substr(4)))) {
    return Codec::bzip2;
  }
  return std::nullopt;
}

std::unique_ptr<Source> decompress(Codec codec, std::unique_ptr<Source> compressed) {
  switch (codec) {
    case Codec::gzip:
    case Codec::zlib:
      return std::make_unique<Members<Inflater>>(codec == Codec::gzip ? "gzip" : "zlib",
                                                 std::move(compressed));
    case Codec::zstd:
      return std::make_unique<Members<ZstdDecoder>>("zstd", std::move(compressed));
    case Codec::bzip2:
      return std::make_unique<Members<Bzip2Decoder>>("bzip2", std::move(compressed));
    default:
      return std::make_unique<HadoopBlocks>(codec, std::move(compressed));
  }
}

}  // namespace rowmill::formats
