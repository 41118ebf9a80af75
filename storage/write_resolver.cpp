#include "storage/write_resolver.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "kernel/base/pack.hpp"

namespace rowmill::storage {
namespace {

// After a split a retry may bring only some of the rows that it first had.
RowResult take_recorded(std::vector<RowResult>& recorded, std::string_view row) {
  while (!recorded.empty()) {
    RowResult result = std::move(recorded.back());
    recorded.pop_back();
    if (result.row == row) return result;
  }
  throw Error(ErrorCode::invalid, "the request's number has been used for another request");
}

}  // namespace

WriteResolver::WriteResolver(Environment& environment, const RegionSet& regions)
    : environment_(environment), regions_(regions) {}

void WriteResolver::reset() {
  drafts_.clear();
  parts_.clear();
  grouped_.clear();
}

template <class Work>
bool WriteResolver::resolve_with(RegionId region, const RequestId& request, Buffer& group, Work work) {
  std::vector<RegionDraft*>& parts = parts_[region];
  if (parts.empty()) {
    for (const RegionHead& head : regions_.heads(region)) {
      parts.push_back(&drafts_.try_emplace(head.id, head, regions_, group).first->second);
    }
  }
  shares_.clear();
  const int64_t now = environment_.now_milliseconds();
  for (RegionDraft* draft : parts) {
    draft->begin(now);
    shares_.push_back({draft});
  }
  waits_ = false;
  try {
    work();
  } catch (...) {
    for (RegionDraft* draft : parts) draft->abandon();
    throw;
  }
  for (const Share& share : shares_) {
    if (!share.used || share.retried) continue;
    const Buffer results = request.client == 0 || share.results.empty() ? Buffer() : to_packed(share.results);
    if (request.client != 0)
      grouped_[{share.draft->head().id, request.client, request.number}] = results.view();
    share.draft->finish(request, results.view());
    waits_ = true;
  }
  return waits_;
}

WriteResolver::Share& WriteResolver::share_of(std::string_view row, const RequestId& request) {
  const auto share = std::ranges::partition_point(shares_, [&](const Share& part) {
    const std::string& stop = part.draft->head().range.stop;
    return !stop.empty() && stop <= row;
  });
  if (share == shares_.end() || row < share->draft->head().range.start) {
    throw Error(ErrorCode::invalid, fmt::format("row {} lies outside the region", quote(row)));
  }
  if (std::exchange(share->used, true) || request.client == 0) return *share;

  const RegionId part = share->draft->head().id;
  const auto grouped = grouped_.find({part, request.client, request.number});
  waits_ |= grouped != grouped_.end();
  const std::optional<std::string_view> recorded = grouped != grouped_.end()
                                                       ? std::optional<std::string_view>(grouped->second)
                                                       : regions_.recall(part, request);
  share->retried = recorded.has_value();
  if (recorded && !recorded->empty()) {
    share->results = from_packed<std::vector<RowResult>>(*recorded);
    std::ranges::reverse(share->results);
  }
  return *share;
}

bool WriteResolver::resolve(RegionId region, const RequestId& request, std::span<const RowMutations> rows,
                            Buffer& group) {
  return resolve_with(region, request, group, [&] {
    for (const RowMutations& row : rows) {
      const Share& share = share_of(row.row, request);
      if (!share.retried) share.draft->mutate(row.row, row.mutations);
    }
  });
}

bool WriteResolver::resolve(RegionId region, const RequestId& request,
                            std::span<const RowOperation> operations, std::vector<RowResult>& results,
                            Buffer& group) {
  return resolve_with(region, request, group, [&] {
    for (const RowOperation& operation : operations) {
      Share& share = share_of(operation.row, request);
      results.push_back(share.retried ? take_recorded(share.results, operation.row)
                                      : share.results.emplace_back(share.draft->operate(operation)));
    }
  });
}

}  // namespace rowmill::storage
