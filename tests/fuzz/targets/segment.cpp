// The input is a segment. It is opened, verified, scanned alone and between other layers, and compacted.
#include <algorithm>

#include "kernel/base/checksum.hpp"
#include "tests/fuzz/targets/target.hpp"
#include "tests/storage_read/tables.hpp"

namespace rowmill::fuzz {
namespace {

using namespace storage;
using namespace storage::test;

// Fixed, varying and repeated values, in columns that all, most or few of the rows have.
Writes rows_of(size_t count, const std::string& key_suffix) {
  Writes writes;
  for (size_t row = 0; row < count; ++row) {
    std::vector<Mutation>& cells = writes[key_of(2 * row) + key_suffix];
    cells.push_back(put("f", "a", timestamp_now, row % 2 == 0 ? "an even row" : "an odd row"));
    if (row % 5 != 0) cells.push_back(put("f", "b", static_cast<int64_t>(row), std::to_string(row * row)));
    if (row % 16 == 1) cells.push_back(put("g", key_of(row), 3, "rare"));
  }
  return writes;
}

std::vector<std::string> seeds() {
  Writes history = rows_of(4, "");
  for (const CellKind kind : {CellKind::delete_version, CellKind::delete_column, CellKind::put}) {
    history[key_of(2)].push_back({kind, "f", "b", 1});
  }
  history[key_of(4)].push_back({CellKind::delete_family, "f", "", 9});
  return {segment_image(rows_of(1, "")), segment_image(rows_of(36, "")), segment_image(history),
          segment_image(rows_of(3, std::string(max_prefixed_key_bytes, 'k')))};
}

// Returns the directory's checksum.
uint64_t seal_block(std::span<char> block, size_t directory_size) {
  const std::string_view bytes(block.data(), block.size());
  const size_t body_size = block.size() - directory_size;
  if (directory_size >= 2 * sizeof(uint32_t)) {
    const auto [dense_columns, loose_cells] = load<std::array<uint32_t, 2>>(&block[body_size]);
    const std::span<char> entries = block.subspan(body_size + 2 * sizeof(uint32_t));
    const size_t chunks = 2 + (loose_cells != 0 ? 7 : 0) + size_t{4} * dense_columns;
    for (size_t chunk = 0; chunk < std::min(chunks, entries.size() / sizeof(ChunkEntry)); ++chunk) {
      auto entry = load<ChunkEntry>(entries.data(), chunk);
      entry.checksum = checksum(bytes.substr(std::min<size_t>(entry.offset, body_size), entry.size));
      store(entries.data(), chunk, entry);
    }
  }
  return checksum(bytes.substr(body_size));
}

std::string with_checksums(std::string file) {
  if (file.size() < FileSignature::size + sizeof(Footer)) return file;
  const size_t index_end = file.size() - sizeof(Footer);
  const size_t index_offset = load<Footer>(&file[index_end]).index_offset;
  if (index_offset > index_end) return file;
  for (size_t at = index_offset; at + sizeof(IndexEntry) <= index_end;) {
    auto entry = load<IndexEntry>(&file[at]);
    if (entry.offset > at || entry.size > at - entry.offset || entry.directory_size > entry.size) break;
    entry.directory_checksum = seal_block({&file[entry.offset], entry.size}, entry.directory_size);
    store(&file[at], 0, entry);
    at += sizeof(IndexEntry) + entry.first_row_size + entry.last_row_size;
  }
  const std::string_view sealed(file.data(), file.size() - sizeof(uint64_t));
  store(&file[sealed.size()], 0,
        checksum(sealed.substr(index_offset), checksum(sealed.substr(0, FileSignature::size))));
  return file;
}

void scan(const std::vector<Layer>& layers) {
  const Schema schema{{{.name = "f", .versions = 2}, {.name = "g", .ttl_seconds = 1}}};
  const auto table = table_of(schema, layers);
  const KeyRange middle{key_of(3), key_of(40)};
  scan_rows(table, {.versions = 2});
  scan_rows(table, {.range = middle, .columns = {{"f", "b"}}, .reversed = true});
  scan_rows(table, {.range = KeyRange::only(key_of(2))});
  scan_batches(table, {}, {{"f", "a"}, {"g", key_of(1)}});
  scan_batches(table, {.range = middle, .filters = {"RowFilter(=, 'regexstring:2')"}}, {{"f", "b"}});
}

// Reading comes before verifying, since the product reads segments that nothing has verified.
void read(std::string_view input) {
  static const Layer other = segment_layer({{key_of(2), {put("f", "a", 8, "x")}},
                                            {key_of(5), {put("f", "b", 8, "y")}},
                                            {key_of(36), {{CellKind::delete_family, "", "", 8}}}});
  const Layer layer{.segment = segment_from(with_checksums(std::string(input))), .default_timestamp = 7};
  scan({layer});
  scan({layer, other});
  if (const auto merged = rewritten({.source = {.layers = {other, layer}}})) merged->segment->verify();
  layer.segment->verify();
}

}  // namespace

const Target segment_target{"segment", seeds, read};

}  // namespace rowmill::fuzz
