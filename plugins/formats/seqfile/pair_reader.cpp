#include "plugins/formats/seqfile/pair_reader.hpp"

#include <algorithm>
#include <cstring>

namespace rowmill::formats {
namespace {

constexpr size_t max_part_bytes = size_t{256} << 20;
constexpr size_t search_bytes = size_t{128} << 10;

[[noreturn]] void refuse_size() {
  throw Error(ErrorCode::invalid, "a record or block is over the limit of 256 MiB, or the file is damaged");
}

// The first sync point that starts in the range, or else the end of the file.
uint64_t find_sync(const File& file, const HadoopHeader& header, uint64_t begin, uint64_t end) {
  const std::string point = std::string(bytes_of(sync_escape)) + header.sync;
  for (; begin < end; begin += search_bytes) {
    const std::string piece =
        file.read_up_to(begin, std::min<uint64_t>(search_bytes, end - begin) + point.size() - 1);
    const void* found = ::memmem(piece.data(), piece.size(), point.data(), point.size());
    if (found != nullptr)
      return begin + static_cast<uint64_t>(static_cast<const char*>(found) - piece.data());
  }
  return file.size();
}

}  // namespace

PairReader::PairReader(const File& file, const HadoopHeader& header, uint64_t begin, uint64_t end)
    : header_(header),
      file_size_(file.size()),
      end_(end),
      next_(begin <= header.size ? header.size : find_sync(file, header, begin, end)),
      start_(next_),
      input_(file_range(file, next_, file_size_)) {}

std::optional<SerializedPair> PairReader::next() {
  if (!header_.has_blocks) return start_next() ? std::optional(read_record()) : std::nullopt;
  ++block_place_;
  while (block_records_left_ == 0) {
    if (!keys_.is_used_up() || !values_.is_used_up()) refuse_damage("a block is longer than its records");
    if (!start_next()) return std::nullopt;
    read_block();
  }
  --block_records_left_;
  return SerializedPair{keys_.next(), values_.next()};
}

std::string_view PairReader::take(size_t count) {
  if (count > file_size_ - next_) refuse_damage("a record runs past the end of the file");
  if (count > max_part_bytes) refuse_size();
  if (input_.bytes().size() < count) input_.has(count);
  const std::string_view taken = input_.bytes().substr(0, count);
  input_.use(count);
  next_ += count;
  return taken;
}

uint32_t PairReader::take_size() {
  constexpr size_t longest_vint = 9;
  input_.has(longest_vint);
  HadoopBytes bytes(input_.bytes());
  const uint32_t size = bytes.size();
  take(input_.bytes().size() - bytes.rest().size());
  return size;
}

bool PairReader::start_next() {
  for (bool is_after_sync = false; next_ < file_size_; is_after_sync = true) {
    start_ = next_;
    if (!input_.has(4) || load_big_endian(input_.bytes().data()) != sync_escape) {
      if (header_.has_blocks && !is_after_sync) refuse_damage("a block lacks its sync mark");
      return true;
    }
    if (take(4 + sync_bytes).substr(4) != header_.sync) refuse_damage("a sync mark is wrong");
    if (start_ >= end_) next_ = file_size_;
  }
  return false;
}

SerializedPair PairReader::read_record() {
  HadoopBytes sizes(take(8));
  const uint32_t size = sizes.fixed();
  const uint32_t key_size = sizes.fixed();
  if (key_size > size) refuse_damage("a record's sizes disagree");
  const std::string_view record = take(size);
  const std::string_view value = record.substr(key_size);
  return {record.substr(0, key_size), header_.codec ? expand(value, value_) : value};
}

void PairReader::read_block() {
  block_place_ = 0;
  block_records_left_ = take_size();
  for (Half* half : {&keys_, &values_}) {
    half->lengths = HadoopBytes(expand(take(take_size()), half->length_bytes));
    half->data = HadoopBytes(expand(take(take_size()), half->data_bytes));
  }
}

std::string_view PairReader::expand(std::string_view compressed, Buffer& plain) const {
  plain.clear();
  if (decompress(*header_.codec, memory_source(compressed))->append_to(plain, max_part_bytes + 1))
    refuse_size();
  return plain.view();
}

}  // namespace rowmill::formats
