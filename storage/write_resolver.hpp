#pragma once

#include <absl/container/flat_hash_map.h>
#include <rowmill/buffer.hpp>

#include <map>
#include <span>
#include <string>
#include <tuple>
#include <vector>

#include "storage/region_draft.hpp"

namespace rowmill::storage {

// Turns the requests of one group of writes into records, on the log's thread: finds each row's part of the
// region, and answers retries from what was recorded.
class WriteResolver {
 public:
  WriteResolver(Environment& environment, const RegionSet& regions);

  // Lets go of the last group.
  void reset();

  // Each appends a request's records to the group's. It returns false if the request was applied in an
  // earlier group. If it throws, the request has had no effect.
  bool resolve(RegionId region, const RequestId& request, std::span<const RowMutations> rows, Buffer& group);
  bool resolve(RegionId region, const RequestId& request, std::span<const RowOperation> operations,
               std::vector<RowResult>& results, Buffer& group);

 private:
  // A request's share of one part of its region.
  struct Share {
    RegionDraft* draft = nullptr;
    bool used = false;
    bool retried = false;
    std::vector<RowResult> results;  // of a retry: the recorded ones that are left, last first
  };

  template <class Work>
  bool resolve_with(RegionId region, const RequestId& request, Buffer& group, Work work);
  Share& share_of(std::string_view row, const RequestId& request);

  Environment& environment_;
  const RegionSet& regions_;
  std::map<RegionId, RegionDraft> drafts_;
  std::map<RegionId, std::vector<RegionDraft*>> parts_;
  // The results of the group's requests, by part, client and number.
  absl::flat_hash_map<std::tuple<RegionId, uint64_t, uint64_t>, std::string> grouped_;
  std::vector<Share> shares_;
  bool waits_ = false;
};

}  // namespace rowmill::storage
