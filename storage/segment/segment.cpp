#include "storage/segment/segment.hpp"

#include <algorithm>
#include <array>
#include <string>

#include "kernel/base/checksum.hpp"
#include "storage/segment/block.hpp"

namespace rowmill::storage {
namespace {

void require(bool sound, const char* fault) {
  if (!sound) throw Error(ErrorCode::damaged, std::string("damaged: ") + fault);
}

// The writer keeps to this order, and reads rely on it without looking.
void verify_order(const BlockInfo& info, const Block& block, const BlockPlace& place) {
  std::array<KeyChunk::Space, 2> spaces{};
  std::string_view key;
  for (uint32_t row = 0; row < info.rows; ++row) {
    const std::string_view previous = std::exchange(key, block.keys().at(row, spaces[row % 2]));
    place.require(row == 0 ? key == info.first_row : previous < key, "its rows are out of order");
    const auto [begin, end] = block.loose_range(row);
    for (uint32_t cell = begin; cell + 1 < end; ++cell) {
      place.require(compare_columns(block.loose_name(cell), block.loose_name(cell + 1)) <= 0,
                    "a row's cells are out of order");
    }
  }
  place.require(key == info.last_row, "its rows are out of order");
}

}  // namespace

std::shared_ptr<const Segment> Segment::open(Environment& environment, const std::filesystem::path& path) {
  return from_bytes(environment.map(path), path);
}

std::shared_ptr<const Segment> Segment::from_bytes(SharedBytes bytes, std::filesystem::path name) {
  return std::make_shared<const Segment>(std::move(bytes), std::move(name));
}

Segment::Segment(SharedBytes bytes, std::filesystem::path name)
    : file_(std::move(bytes)), path_(std::move(name)) {
  with_context(path_.native(), [this] { read_index(); });
  blocks_ = std::vector<std::atomic<const Block*>>(index_.size());
}

Segment::~Segment() {
  for (const auto& block : blocks_) delete block.load();
}

void Segment::read_index() {
  const std::string_view file = file_.bytes;
  segment_signature.check(file);
  require(file.size() >= FileSignature::size + sizeof(Footer), "it is cut short");
  const size_t index_end = file.size() - sizeof(Footer);
  const auto footer = load<Footer>(file.data() + index_end);
  require(footer.index_offset <= index_end, "it is cut short, or its footer has changed");
  const std::string_view sealed = file.substr(0, file.size() - sizeof(footer.checksum));
  require(checksum(sealed.substr(footer.index_offset), checksum(file.substr(0, FileSignature::size))) ==
              footer.checksum,
          "its index's checksum does not match");

  std::string_view index = file.substr(footer.index_offset, index_end - footer.index_offset);
  const auto take = [&](size_t size) {
    require(size <= index.size(), "its index is cut short");
    return std::exchange(index, index.substr(size)).substr(0, size);
  };
  require(footer.blocks >= 1 && footer.blocks <= index.size() / sizeof(IndexEntry), "its index is cut short");
  index_.reserve(footer.blocks);
  uint64_t offset = FileSignature::size;
  while (index_.size() < footer.blocks) {
    const auto entry = load<IndexEntry>(take(sizeof(IndexEntry)).data());
    require(entry.offset == offset && entry.directory_size <= entry.size && entry.rows >= 1 &&
                entry.rows <= max_block_rows,
            "its index does not describe a block");
    const BlockInfo info{entry, take(entry.first_row_size), take(entry.last_row_size)};
    require(info.first_row > (index_.empty() ? "" : last_row()) && info.first_row <= info.last_row,
            "its blocks are out of order");
    index_.push_back(info);
    offset += entry.size;
    rows_ += entry.rows;
  }
  require(offset == footer.index_offset, "its blocks do not end at its index");
  max_sequence_ = footer.max_sequence;
}

void Segment::verify() const {
  const Segment unchecked(file_, path_);
  for (size_t number = 0; const BlockInfo& info : unchecked.index_) {
    unchecked.block(info).verify();
    verify_order(info, unchecked.block(info), {&path_, number++});
  }
}

std::span<const BlockInfo> Segment::blocks_in(const KeyRange& range) const {
  if (range.empty()) return {};
  const auto begin = std::ranges::partition_point(
      index_, [&](const BlockInfo& info) { return compare_bytes(info.last_row, range.start) < 0; });
  if (range.stop.empty()) return {begin, index_.end()};
  const auto starts_within = [&](const BlockInfo& info) {
    return compare_bytes(info.first_row, range.stop) < 0;
  };
  // A short range ends within two blocks.
  const bool is_short = index_.end() - begin > 1 && !starts_within(begin[1]);
  return {begin, std::partition_point(begin, is_short ? begin + 1 : index_.end(), starts_within)};
}

const Block& Segment::block(const BlockInfo& info) const {
  const auto number = static_cast<size_t>(&info - index_.data());
  const Block* known = blocks_[number].load(std::memory_order_acquire);
  if (known != nullptr) return *known;
  auto read = std::make_unique<const Block>(info, file_.bytes.substr(info.offset, info.size),
                                            BlockPlace{&path_, number});
  return blocks_[number].compare_exchange_strong(known, read.get()) ? *read.release() : *known;
}

std::pair<uint32_t, uint32_t> Segment::rows_in(const BlockInfo& info, const KeyRange& range) const {
  const bool ends_within = range.stop.empty() || info.last_row < range.stop;
  return {info.first_row >= range.start ? 0 : block(info).keys().find(range.start).row,
          ends_within ? info.rows : block(info).keys().find(range.stop).row};
}

}  // namespace rowmill::storage
