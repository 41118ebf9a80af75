// Compressed streams and Hadoop's files, made for tests and as seeds for fuzzing.
#pragma once

#include <rowmill/cells.hpp>

#include <cstdint>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

namespace rowmill::test {

std::string gzip(std::string_view plain);
std::string zstd(std::string_view plain);
std::string bzip2(std::string_view plain);

struct HadoopCodec {
  std::string name;  // of its class, without the package; empty for no compression
  std::string (*compress)(std::string_view) = nullptr;
};

// Every one that can be read.
std::vector<HadoopCodec> hadoop_codecs();

std::string big_endian(size_t number);
std::string vlong(int64_t number);
// Hadoop's Text.
std::string text(std::string_view bytes);

// Serialized.
using Pairs = std::vector<std::pair<std::string, std::string>>;

struct SequenceLayout {
  std::string key_class = "org.apache.hadoop.io.Text";
  std::string value_class = "org.apache.hadoop.io.Text";
  HadoopCodec codec;
  bool has_blocks = false;
  size_t records_per_sync = 3;
};

std::string sequence_file(const Pairs& pairs, const SequenceLayout& layout = {});

// A record of HBase's Export, and a file of them.
Pairs::value_type hbase_row(std::string_view row, const std::vector<Cell>& cells);
std::string hbase_export(const Pairs& rows, SequenceLayout layout = {});

// `groups` equal row groups with these columns, which have equally many values.
std::string rcfile(const std::vector<std::vector<std::string>>& columns, size_t groups,
                   const HadoopCodec& codec);

}  // namespace rowmill::test
