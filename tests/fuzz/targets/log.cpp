// The input is a log's only file. Its rows go into a memtable, which is then scanned and flushed.
#include "kernel/base/pack.hpp"
#include "storage/log/log_writer.hpp"
#include "storage/log/record.hpp"
#include "storage/memtable.hpp"
#include "tests/fuzz/targets/target.hpp"
#include "tests/storage/fake_environment.hpp"
#include "tests/storage_read/tables.hpp"

namespace rowmill::fuzz {
namespace {

using namespace storage;
using rowmill::test::FakeEnvironment;

constexpr std::string_view folder = "/log";

std::string log_of(const std::vector<std::vector<Record>>& groups) {
  FakeEnvironment disk;
  disk.make_folder(folder);
  {
    LogWriter writer(disk, folder, {}, UINT32_MAX);
    for (const std::vector<Record>& group : groups) {
      Buffer records;
      for (const Record& record : group) append_record(records, record);
      writer.append(records.view());
    }
  }
  return std::string(disk.map(log_file_path(folder, 0)).bytes);
}

std::vector<std::string> seeds() {
  Buffer rows;
  append_row(rows, "a", std::array{Cell{"f", "q", "one", 5, 1}, Cell{"g", "", "two", 6, 2}});
  append_row(rows, "b", std::array{Cell{"f", "q", "three", 7, 3}});
  append_row(rows, "a", std::array{Cell{"f", "q", "", 5, 4, CellKind::delete_column}});
  const Buffer results = to_packed(std::vector<RowResult>{{"a", true, {"one"}}});
  const Buffer range = to_packed(KeyRange{"a", "z"});
  const Buffer part = to_packed(CommitPart{7, {{"1.segment", "a", "c", 1, 2, 3}}});
  const Buffer split = to_packed(Split{"m", 2, 3});
  const Buffer families = to_packed(std::vector<std::string>{"g"});
  const auto record = [](RecordKind kind, const Buffer& details) { return Record{{kind}, details.view()}; };
  const Record write{{}, results.view(), rows.view()};
  return {log_of({{write}}),
          log_of({{record(RecordKind::create, range), write},
                  {record(RecordKind::prepare, part), record(RecordKind::attach, part)},
                  {record(RecordKind::split, split), record(RecordKind::drop_families, families)}})};
}

// A last header that claims more than there is stays as it is, so that bad checksums are tried too.
std::string with_checksums(std::string file) {
  for (size_t at = FileSignature::size; at + sizeof(GroupHeader) <= file.size();) {
    const std::string_view rest = std::string_view(file).substr(at + sizeof(GroupHeader));
    const uint64_t size = load<GroupHeader>(&file[at]).size;
    if (size > rest.size()) break;
    store(&file[at], 0, GroupHeader::of(rest.substr(0, size), at - FileSignature::size));
    at += sizeof(GroupHeader) + size;
  }
  return file;
}

void read_details(const Record& record) {
  switch (record.header.kind) {
    case RecordKind::write:
      if (!record.details.empty()) from_packed<std::vector<RowResult>>(record.details);
      break;
    case RecordKind::create:
      from_packed<KeyRange>(record.details);
      break;
    case RecordKind::split:
      from_packed<Split>(record.details);
      break;
    case RecordKind::drop_families:
      from_packed<std::vector<std::string>>(record.details);
      break;
    case RecordKind::drop:
      break;
    default:
      from_packed<CommitPart>(record.details);
  }
}

void read(std::string_view input) {
  FakeEnvironment disk;
  disk.make_folder(folder);
  disk.create(log_file_path(folder, 0))->append(with_checksums(std::string(input)));
  const auto memtable = std::make_shared<Memtable>();
  std::vector<Cell> cells;
  LogOffset end = 0;
  const LogTail tail = read_log(disk, folder, 0, 0, [&](LogOffset offset, std::string_view records) {
    expect(offset == end, "a group does not follow the one before it");
    end += sizeof(GroupHeader) + records.size();
    while (!records.empty()) {
      Record record = take_record(records);
      read_details(record);
      while (!record.rows.empty()) {
        const std::string_view key = take_row(record.rows, cells);
        memtable->add(key, cells);
      }
    }
  });
  expect(tail.end == end && tail.end + tail.torn_bytes <= input.size(),
         "the tail is not where the groups end");

  const auto table = storage::test::table_of({{{.name = "f", .versions = 2}}}, {{.memtable = memtable}});
  storage::test::scan_rows(table, {.versions = 2});
  if (const auto flushed = storage::test::rewritten({.source = table->regions[0]}))
    flushed->segment->verify();
}

}  // namespace

const Target log_target{"log", seeds, read};

}  // namespace rowmill::fuzz
