#pragma once

#include <rowmill/buffer.hpp>

#include <map>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "storage/region_set.hpp"

namespace rowmill::storage {

// A region as it will be once the group that is being built has been applied. It resolves mutations into
// cells, a request at a time, and its reads see the cells that still wait for their sync.
class RegionDraft {
 public:
  RegionDraft(RegionHead head, const RegionSet& regions, Buffer& group);

  const RegionHead& head() const { return head_; }

  void begin(int64_t now);
  void mutate(std::string_view row, std::span<const Mutation> mutations);
  RowResult operate(const RowOperation& operation);
  // Appends the request's record to the group.
  void finish(const RequestId& request, std::string_view results);
  void abandon();

 private:
  struct Version {
    int64_t timestamp = 0;
    std::string value;
  };

  void add(CellKind kind, std::string_view family, std::string_view qualifier, int64_t timestamp,
           std::string_view value = {});
  void end_row(std::string_view row);
  bool holds(std::string_view row, const Condition& condition);
  std::string update(std::string_view row, const Update& update);
  std::optional<Version> newest(std::string_view row, const std::string& family,
                                const std::string& qualifier);
  const Region& applied();
  const std::shared_ptr<TableSnapshot>& readable();

  RegionHead head_;
  const RegionSet& regions_;
  Buffer& group_;
  int64_t now_ = 0;
  Buffer rows_;              // of the present request
  std::vector<Cell> cells_;  // of its present row

  // Made when first needed: plain puts read nothing.
  std::optional<Region> applied_;
  std::shared_ptr<Memtable> unsynced_;
  std::shared_ptr<TableSnapshot> readable_;
  // What updates have written to each row since it was last mutated, so that a busy counter is read once.
  std::map<std::string, std::map<std::pair<std::string, std::string>, Version>, std::less<>> updated_;
};

}  // namespace rowmill::storage
