#include "plugins/formats/rcfile/container.hpp"

#include <rowmill/types.hpp>

namespace rowmill::formats {

void expect_end(Source& source) {
  char byte = 0;
  if (source.read(&byte, 1) != 0) refuse_damage("a part is longer than its stated size");
}

RcContainer::RcContainer(const std::string& path) : file_(path), header_(file_, HadoopHeader::Kind::rcfile) {
  const auto columns = parse_number<uint32_t>(header_.metadata["hive.io.rcfile.column.number"]);
  if (!columns) refuse_damage("its header lacks the number of columns");
  columns_ = *columns;
}

GroupExtent RcContainer::group_at(uint64_t offset) const {
  const std::string bytes = file_.read_up_to(offset, 4 + sync_bytes + 12);
  HadoopBytes start(bytes);
  uint32_t length = start.fixed();
  if (length == sync_escape) {
    if (start.take(sync_bytes) != header_.sync) refuse_damage("a sync mark is wrong");
    length = start.fixed();
  }
  // The length adds the plain size of the key to the stored size of the values.
  GroupExtent group{.plain_key_bytes = start.fixed()};
  const uint32_t stored_key_bytes = start.fixed();
  if (length > INT32_MAX || group.plain_key_bytes > length ||
      (!header_.codec && stored_key_bytes != group.plain_key_bytes)) {
    refuse_damage("a row group's sizes disagree");
  }
  group.key_begin = offset + bytes.size() - start.rest().size();
  group.values_begin = group.key_begin + stored_key_bytes;
  group.end = group.values_begin + (length - group.plain_key_bytes);
  if (group.end > size()) refuse_damage("a row group runs past the end of the file");
  return group;
}

GroupKey RcContainer::read_key(const GroupExtent& group) const {
  GroupKey key;
  const std::unique_ptr<Source> source = read(group.key_begin, group.values_begin);
  if (!source->append_to(key.bytes, group.plain_key_bytes))
    refuse_damage("a key is shorter than its stated size");
  expect_end(*source);

  HadoopBytes bytes(key.bytes.view());
  key.rows = bytes.size();
  uint64_t begin = group.values_begin;
  for (uint32_t number = 0; number < columns_; ++number) {
    key.columns.push_back(
        {.begin = begin, .end = begin + bytes.size(), .plain_bytes = bytes.size(), .lengths = bytes.text()});
    begin = key.columns.back().end;
  }
  if (begin != group.end || !bytes.rest().empty()) refuse_damage("a key does not match its row group");
  return key;
}

std::unique_ptr<Source> RcContainer::read(uint64_t begin, uint64_t end) const {
  std::unique_ptr<Source> stored = file_range(file_, begin, end);
  return header_.codec ? decompress(*header_.codec, std::move(stored)) : std::move(stored);
}

}  // namespace rowmill::formats
