// The input is a file for a format plugin. Where the format can tell, small splits must read as one does.
#include <sys/mman.h>

#include "kernel/base/descriptor.hpp"
#include "tests/formats/host/host.hpp"
#include "tests/formats/writers/writers.hpp"
#include "tests/fuzz/targets/target.hpp"

namespace rowmill::fuzz {
namespace {

using namespace rowmill::test;

// A few bytes may rightly stand for millions of records.
constexpr size_t enough_records = 20'000;

enum class Splits { agree, may_differ };

void read_file(std::string_view input, Request request, Splits splits = Splits::agree) {
  const Descriptor file(::memfd_create("input", MFD_CLOEXEC));
  expect(::write(file.get(), input.data(), input.size()) == std::ssize(input), "cannot write the input");
  const std::string path = "/proc/self/fd/" + std::to_string(file.get());
  request.enough_records = enough_records;
  const Outcome whole = read_path(path, request);
  request.split_bytes = input.size() / 5;
  const Outcome split = read_path(path, request);
  for (const Outcome* outcome : {&whole, &split}) {
    if (outcome->error_code == ErrorCode::failed) throw Error(ErrorCode::failed, outcome->error);
  }
  const bool is_comparable =
      splits == Splits::agree && whole.lines.size() < enough_records && split.lines.size() < enough_records;
  expect(!is_comparable || whole.error.empty() == split.error.empty(), "the splits decide what is refused");
  if (whole.error_code) throw Error(*whole.error_code, whole.error);
  expect(!is_comparable || whole.lines == split.lines, "the splits decide the records");
  if (!whole.positions.empty()) locate(path, request.format, whole.positions.back());
}

std::vector<std::string> rcfile_seeds() {
  const std::vector<Lines> columns{{"1", "2", "3", "40"}, {"", "", "", ""}, {"ab", "", "cd", "ef"}};
  std::vector<std::string> seeds{rcfile(columns, 3, {})};
  for (const HadoopCodec& codec : hadoop_codecs()) seeds.push_back(rcfile(columns, 2, codec));
  return seeds;
}

void read_rcfile(std::string_view input) {
  read_file(input, {.format = "rcfile", .fields = {"0", "2", "7"}});
}

std::vector<std::string> seqfile_seeds() {
  const Pairs rows(4, hbase_row("row", {{"f", "", "", 5, CellKind::delete_family}, {"f", "q", "value", 7}}));
  std::vector<std::string> seeds{
      hbase_export(rows), sequence_file(Pairs(5, {text("some words"), text("and some more words")})),
      sequence_file(Pairs(4, {vlong(-70'000), big_endian(0x3FC00000)}),
                    {"org.apache.hadoop.io.VLongWritable", "org.apache.hadoop.io.FloatWritable"})};
  for (const HadoopCodec& codec : hadoop_codecs()) {
    for (const bool has_blocks : {false, true})
      seeds.push_back(hbase_export(rows, {.codec = codec, .has_blocks = has_blocks}));
  }
  return seeds;
}

// A record may hold the bytes of a sync point, which a writer's random mark never allows.
void read_seqfile(std::string_view input) {
  read_file(input, {.format = "seqfile", .fields = {"0", "1", "2"}}, Splits::may_differ);
}

// The first byte chooses the options.
std::vector<std::string> csv_seeds() {
  const std::string plain = "k,v\r\na,\"1,\"\"2\"\"\n3\"\r\n\r\nb,\n";
  return {"0" + plain,
          "1" + plain,
          "2a;1\nb;2,5\n",
          "3\xEF\xBB\xBFTitle,\n,\nK,V\ra,1\r",
          "5sep=|\nk|v\na|\"b\"c\nd|e|f\n",
          "8caf\xE9,1\n",
          "0" + gzip(plain),
          "1" + zstd(plain),
          "2" + bzip2(plain)};
}

void read_csv(std::string_view input) {
  if (input.empty()) return;
  Request request{.expected_fields = (input[0] & 2) != 0 ? 2U : 0U};
  if ((input[0] & 1) != 0) {
    request.options["header"] = "true";
    request.fields = {"v", "k"};
  }
  if ((input[0] & 4) != 0) request.options["skip-bad-lines"] = "true";
  if ((input[0] & 8) != 0) request.options["encoding"] = "windows-1252";
  read_file(input.substr(1), request);
}

std::vector<std::string> jsonl_seeds() {
  return {
      R"({"row":"a\\x00","cells":[{"column":"f:q","value":"some text \"\u00e9","timestamp":1700000000000}]})"
      "\n"
      R"({"row":"b","cells":[{"column":"f:n","value":-1.5e3,"type":"double"}],"schema":["f/versions=3"]})",
      R"({"row":"some row","cells":[{"column":"f:","bytes":"\\xFF","type":"long","timestamp":"7"},)"
      R"({"column":"g:b","value":true,"type":"bool"},{"column":"g:f","value":"NaN","type":"float"}]})"
      "\r\n\r\n"};
}

void read_jsonl(std::string_view input) { read_file(input, {.format = "jsonl", .fields = {"0", "1", "2"}}); }

}  // namespace

const Target rcfile_target{"rcfile", rcfile_seeds, read_rcfile};
const Target seqfile_target{"seqfile", seqfile_seeds, read_seqfile};
const Target csv_target{"csv", csv_seeds, read_csv};
const Target jsonl_target{"jsonl", jsonl_seeds, read_jsonl};

}  // namespace rowmill::fuzz
