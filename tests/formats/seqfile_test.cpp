#include <gmock/gmock.h>

#include <random>

#include "tests/formats/host/host.hpp"
#include "tests/formats/writers/writers.hpp"
#include "tests/support/scratch.hpp"

namespace rowmill::test {
namespace {

using namespace std::string_literals;
using testing::AllOf;
using testing::HasSubstr;

const Request seqfile{.format = "seqfile"};

std::vector<SequenceLayout> every_layout() {
  std::vector<SequenceLayout> layouts(1);
  for (const HadoopCodec& codec : hadoop_codecs()) {
    for (const bool has_blocks : {false, true}) layouts.push_back({.codec = codec, .has_blocks = has_blocks});
  }
  return layouts;
}

std::string name_of(const SequenceLayout& layout) {
  return layout.codec.name + (layout.has_blocks ? " in blocks" : "");
}

struct Sample {
  explicit Sample(int records) {
    for (int number = 0; number < records; ++number) {
      const std::string value(number == 4 ? 200 : number % 7, 'v');
      pairs.emplace_back(text(std::to_string(number)), text(value));
      lines.push_back(std::to_string(number) + "|" + value);
    }
  }

  Pairs pairs;
  Lines lines;
};

TEST(SeqFile, IsReadWithEveryCodec) {
  const Sample sample(10);
  for (const SequenceLayout& layout : every_layout()) {
    for (const uint64_t split_bytes : {37, 1 << 20}) {
      const Outcome outcome =
          read_bytes(sequence_file(sample.pairs, layout), {.format = "seqfile", .split_bytes = split_bytes});
      EXPECT_EQ(outcome.error, "") << name_of(layout);
      EXPECT_EQ(outcome.lines, sample.lines) << name_of(layout);
    }
    EXPECT_EQ(read_bytes(sequence_file({}, layout), seqfile).error, "");
  }
}

TEST(SeqFile, HasEachRecordOnceAtEverySplitSize) {
  const ScratchFolder folder;
  const Sample sample(8);
  for (const SequenceLayout& layout : {SequenceLayout(), {.codec = hadoop_codecs()[3], .has_blocks = true}}) {
    const std::string bytes = sequence_file(sample.pairs, layout);
    const std::string path = folder.write("input", bytes);
    for (uint64_t size = 1; size <= bytes.size(); ++size)
      ASSERT_EQ(read_path(path, {.format = "seqfile", .split_bytes = size}).lines, sample.lines) << size;
    EXPECT_THAT(locate(path, "seqfile", read_path(path, seqfile).positions.at(1)),
                layout.has_blocks ? "record 2 of the block at byte 137" : "byte 89");
  }
}

TEST(SeqFile, MayBeLargerThanABatch) {
  const Sample sample(30'000);
  const SequenceLayout one_block{.codec = hadoop_codecs()[0], .has_blocks = true, .records_per_sync = 30'000};
  EXPECT_TRUE(read_bytes(sequence_file(sample.pairs, one_block), seqfile).lines == sample.lines);
  EXPECT_TRUE(read_bytes(sequence_file(sample.pairs, {.records_per_sync = 20'000}),
                         {.format = "seqfile", .split_bytes = 200'000})
                  .lines == sample.lines);
}

TEST(SeqFile, GivesNumbersAsText) {
  const std::tuple<std::string, std::string, std::string> cases[] = {
      {"IntWritable", big_endian(UINT32_MAX), "-1"},
      {"LongWritable", big_endian(1) + big_endian(0), "4294967296"},
      {"ShortWritable", "\x01\x01", "257"},
      {"ByteWritable", "\xFE", "-2"},
      {"VIntWritable", vlong(-300), "-300"},
      {"VLongWritable", vlong(INT64_MIN), "-9223372036854775808"},
      {"FloatWritable", big_endian(0x3FC00000), "1.5"},
      {"DoubleWritable", big_endian(0xC0040000) + big_endian(0), "-2.5"},
      {"BooleanWritable", "\x01", "true"},
      {"BytesWritable", big_endian(2) + "\0\xFF"s, "\0\xFF"s},
      {"NullWritable", "", "~"}};
  for (const auto& [name, serialized, field] : cases) {
    const SequenceLayout layout{.value_class = "org.apache.hadoop.io." + name};
    EXPECT_EQ(read_bytes(sequence_file({{text("k"), serialized}}, layout), seqfile).lines,
              Lines{"k|" + field});
    EXPECT_THAT(read_bytes(sequence_file({{text("k"), serialized + "x"}}, layout), seqfile).error,
                HasSubstr("longer than its class allows"));
  }
}

TEST(SeqFile, GivesHBasesRowsAsPackedCells) {
  const std::vector<Cell> cells{{"f", "", "", 9, CellKind::delete_family}, {"f", "q\xFF", "v", 7}};
  Buffer packed;
  for (const Cell& cell : cells) append_cell(packed, cell);
  const std::string file = hbase_export({hbase_row("r", cells)});
  const Lines expected{"r|" + std::string(packed.view())};
  EXPECT_EQ(read_bytes(file, seqfile).lines, expected);
  EXPECT_EQ(read_bytes(file, {.format = "seqfile", .fields = {"row", "cells"}}).lines, expected);
  EXPECT_THAT(read_bytes(file, {.format = "seqfile", .expected_fields = 2}).error,
              HasSubstr("without --columns"));
  EXPECT_THAT(read_bytes(hbase_export({hbase_row("r", {{"f", "q", "v", 1, CellKind{}}})}), seqfile).error,
              HasSubstr("neither a put nor a delete"));
}

TEST(SeqFile, RefusesWhatItCannotReadByName) {
  const auto error_in = [](const std::string& bytes) { return read_bytes(bytes, seqfile).error; };
  EXPECT_THAT(error_in(sequence_file({}, {.value_class = "com.example.Order"})),
              HasSubstr("com.example.Order"));
  EXPECT_THAT(error_in(sequence_file({}, {.codec = {"LzoCodec"}})), HasSubstr("LzoCodec"));
  EXPECT_THAT(error_in(read_file(ROWMILL_TEST_DATA "/rcfile/old-header.rc")), HasSubstr("rcfile:PATH"));
  EXPECT_THAT(error_in("plain text\n"), HasSubstr("not a SequenceFile"));
  EXPECT_THAT(read_bytes(sequence_file({}), {.format = "rcfile"}).error, HasSubstr("seqfile:PATH"));
  EXPECT_THAT(read_bytes(sequence_file({}), {.format = "seqfile", .fields = {"cells"}}).error,
              AllOf(HasSubstr("io.Text"), HasSubstr("no table's rows")));
  const std::string bomb = sequence_file(
      {{text("k"), ""}}, {.codec = {"ZStandardCodec", [](std::string_view) {
                                      const std::string member = zstd(std::string(size_t{16} << 20, '\0'));
                                      std::string members;
                                      for (int count = 0; count < 1000; ++count) members += member;
                                      return members;
                                    }}});
  EXPECT_THAT(error_in(bomb), HasSubstr("limit of 256 MiB"));
}

TEST(SeqFile, IsRefusedWhenCutOffInsideARecordOrABlock) {
  const Sample sample(4);
  for (const SequenceLayout& layout : {SequenceLayout(), {.codec = hadoop_codecs()[0], .has_blocks = true}}) {
    const std::string bytes = sequence_file(sample.pairs, layout);
    size_t readable = 0;
    for (size_t size = 0; size < bytes.size(); ++size) {
      const Outcome outcome = read_bytes(bytes.substr(0, size), seqfile);
      readable += outcome.error.empty() ? 1 : 0;
      EXPECT_TRUE(outcome.error.empty() || outcome.error.find("cut off") != std::string::npos)
          << outcome.error;
    }
    // After the header, a record, a block or a sync point.
    EXPECT_EQ(readable, layout.has_blocks ? 4 : 5);
  }
}

TEST(SeqFile, NeverLosesRecordsToDamage) {
  const Sample sample(20);
  const SequenceLayout layout{.codec = hadoop_codecs()[1], .has_blocks = true};
  const std::string bytes = sequence_file(sample.pairs, layout);
  std::mt19937 random(4);
  for (int round = 0; round < 200; ++round) {
    std::string damaged = bytes;
    char& byte = damaged[random() % bytes.size()];
    byte = static_cast<char>(byte ^ 1 << random() % 8);
    const Outcome outcome = read_bytes(damaged, {.format = "seqfile", .split_bytes = 150});
    EXPECT_TRUE(!outcome.error.empty() || outcome.lines == sample.lines) << round;
  }
}

}  // namespace
}  // namespace rowmill::test
