// Building layers, and reading them back into plain values.
#pragma once

#include <cstdint>
#include <map>
#include <memory>
#include <optional>
#include <ostream>
#include <string>
#include <vector>

#include "storage/scan/batch_scanner.hpp"
#include "storage/scan/rewrite.hpp"
#include "storage/segment/segment.hpp"

namespace rowmill::storage::test {

// Each row's writes, in the order in which they were made.
using Writes = std::map<std::string, std::vector<Mutation>>;

struct Version {
  std::string row;
  std::string family;
  std::string qualifier;
  int64_t timestamp = 0;
  std::string value;
  bool operator==(const Version&) const = default;
};

struct BatchRow {
  std::string key;
  std::vector<std::optional<std::string>> values;
  bool operator==(const BatchRow&) const = default;
};

void PrintTo(const Version& version, std::ostream* out);
void PrintTo(const BatchRow& row, std::ostream* out);

Mutation put(std::string family, std::string qualifier, int64_t timestamp, std::string value);
// A key that sorts as its number does.
std::string key_of(size_t number);

std::string segment_image(const Writes& writes);
std::shared_ptr<const Segment> segment_from(std::string image);
Layer segment_layer(const Writes& writes);
// The cells take the sequences after `sequence`, which is left at the last.
void add_to(Memtable& memtable, const Writes& writes, uint64_t& sequence);
// Nothing if no cell is left.
std::optional<Layer> rewritten(Rewrite job);

// One region, with no bounds.
std::shared_ptr<const TableSnapshot> table_of(Schema schema, std::vector<Layer> layers, int64_t now = 0);

std::vector<Version> scan_rows(std::shared_ptr<const TableSnapshot> table, const ScanSpec& scan);
// Takes every batch before it reads any, and checks each one's columns.
std::vector<BatchRow> drain(BatchScanner& scanner);
std::vector<BatchRow> scan_batches(std::shared_ptr<const TableSnapshot> table, const ScanSpec& scan,
                                   std::vector<ColumnSelector> columns);

}  // namespace rowmill::storage::test
