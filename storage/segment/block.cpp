#include "storage/segment/block.hpp"

#include <algorithm>
#include <initializer_list>

#include "kernel/base/checksum.hpp"

namespace rowmill::storage {

Block::Block(const IndexEntry& entry, std::string_view bytes, BlockPlace place) : place_(place) {
  const std::string_view body = bytes.substr(0, entry.size - entry.directory_size);
  std::string_view directory = bytes.substr(body.size());
  place_.require(checksum(directory) == entry.directory_checksum, "its directory's checksum does not match");

  const auto take = [&](size_t size) {
    place_.require(size <= directory.size(), "its directory is cut short");
    return std::exchange(directory, directory.substr(size)).substr(0, size);
  };
  const auto take_number = [&] { return load<uint32_t>(take(sizeof(uint32_t)).data()); };
  const auto take_chunks = [&](uint32_t count, std::initializer_list<Chunk*> chunks) {
    for (Chunk* chunk : chunks) {
      const auto found = load<ChunkEntry>(take(sizeof(ChunkEntry)).data());
      place_.require(found.count == count && uint64_t{found.offset} + found.size <= body.size(),
                     "a chunk does not fit it");
      chunk->open(found, body.substr(found.offset, found.size), place_);
      chunks_.push_back(chunk);
    }
  };

  const uint32_t dense_columns = take_number();
  loose_cells_ = take_number();
  place_.require(dense_columns <= directory.size() / sizeof(ChunkEntry), "its directory is cut short");
  chunks_.reserve(directory.size() / sizeof(ChunkEntry));
  take_chunks(entry.rows, {&keys_, &bloom_});
  if (has_loose()) {
    take_chunks(entry.rows + 1, {&loose_starts_});
    take_chunks(loose_cells_, {&families_, &qualifiers_, &values_, &timestamps_, &sequences_, &kinds_});
  }
  dense_ = std::vector<DenseColumn>(dense_columns);
  for (DenseColumn& column : dense_) {
    take_chunks(entry.rows, {&column.present, &column.values, &column.timestamps, &column.sequences});
  }
  for (DenseColumn& column : dense_) {
    column.family = take(take_number());
    column.qualifier = take(take_number());
    place_.require(&column == dense_.data() || compare_columns(*(&column - 1), column) < 0,
                   "its columns are out of order");
  }
}

const DenseColumn* Block::find_dense(const ColumnName& name) const {
  const auto found = std::ranges::partition_point(
      dense_, [&](const DenseColumn& column) { return compare_columns(column, name) < 0; });
  return found != dense_.end() && same_column(*found, name) ? &*found : nullptr;
}

Cell Block::loose_cell(uint32_t cell) const {
  return {.family = families_.at(cell),
          .qualifier = qualifiers_.at(cell),
          .value = values_.at(cell),
          .timestamp = static_cast<int64_t>(timestamps_.at(cell)),
          .sequence = sequences_.at(cell),
          .kind = static_cast<CellKind>(kinds_.at(cell))};
}

void Block::verify() const {
  for (const Chunk* chunk : chunks_) chunk->check();
}

}  // namespace rowmill::storage
