#include "actors/cluster/backups.hpp"

#include <fmt/format.h>

#include "actors/cluster/gather.hpp"
#include "actors/daemon/log.hpp"

namespace rowmill::cluster {

namespace {

using namespace std::chrono_literals;
using Clock = std::chrono::steady_clock;
using Kind = storage::FollowerReport::Kind;

constexpr auto pin_patience = 1s;
constexpr auto warning_interval = 10s;

}  // namespace

Backups::Backups(Cluster& cluster, Claims& claims, SegmentSupply& supply, DiskWatch& disk)
    : cluster_(cluster),
      replicas_(cluster.store().replicas()),
      claims_(claims),
      supply_(supply),
      disk_(disk) {
  Peers& peers = cluster.peers();
  peers.serve_frames<Append>([this](const wire::Frame& frame, const Answer& answer) {
    const auto request = frame.as<Append>();
    if (request.is_plain) return replicas_.together([&] { append(request, frame.owner(), answer); });
    cluster_.pool().post([this, request, frame, answer] { append(request, frame.owner(), answer); });
  });
  peers.serve_blocking<Install>([this](Install request, NodeId primary) {
    return FollowerReports{{install(std::move(request), primary)}};
  });
  peers.serve_blocking<OpenCommitFiles>([this](const OpenCommitFiles& request, NodeId /*asker*/) {
    SegmentEntries opened;
    for (const storage::StoredLayer& file : supply_.open(request.files)) opened.entries.push_back(file.entry);
    return opened;
  });
}

// A replica in sync has every acknowledged write. Its primary confirms that it is one, and that the rest will
// last.
std::vector<storage::RegionSnapshot> Backups::pin(const Pin& wanted) {
  const ViewPtr view = cluster_.mirror().await(wanted.revision);
  const auto record = view->records.find(wanted.table);
  const auto is_at_version = [&](RegionId region) {
    const auto standing = replicas_.standing(region);
    return standing && standing->version == wanted.version;
  };
  const Clock::time_point deadline = Clock::now() + pin_patience;
  std::vector<storage::RegionSnapshot> snapshots;
  std::map<NodeId, Confirm> confirmations;
  for (const RegionId region : wanted.regions) {
    const Error stale(ErrorCode::unavailable,
                      fmt::format("this node's copy of region {} is not up to date", region));
    const Placement* placement = view->placement(region);
    if (placement == nullptr || !has_node(placement->set.in_sync, cluster_.self()) ||
        record == view->records.end() || record->second->table.version != wanted.version) {
      throw Error(stale);
    }
    for (; !is_at_version(region); std::this_thread::sleep_for(2ms)) {
      if (Clock::now() > deadline) throw Error(stale);
    }
    const std::optional<Error> failure =
        storage::attempt([&] { snapshots.push_back(cluster_.store().snapshot({&region, 1}).at(0)); });
    const std::optional<storage::Stamp> end = replicas_.tails().end(region);
    if (!end || !is_at_version(region)) throw Error(stale);
    if (failure) throw Error(*failure);
    Confirm& confirmation = confirmations[placement->set.primary];
    confirmation.revision = view->revision;
    confirmation.parts.push_back({region, placement->set.epoch, end->position});
  }
  ask_each(cluster_.peers(), confirmations);
  return snapshots;
}

// The claim comes before the view, so that once a new term has heard from this node, no older one changes it.
Backups::Admission Backups::admit(RegionId region, uint32_t epoch, uint32_t term) {
  Claims::Claim claim = claims_.try_claim(region);
  const ViewPtr view = cluster_.mirror().view();
  const Placement* placement = view->placement(region);
  if (!claim || placement == nullptr || placement->set.epoch < epoch) return {.report = {Kind::busy}};
  if (placement->set.term != term || !has_node(placement->set.replicas, cluster_.self())) return {};
  if (disk_.is_failing() && !has_node(placement->set.in_sync, cluster_.self())) return {};
  const Report report = report_on(region);
  const bool is_being_made =
      placement->parent != 0
          ? replicas_.standing(placement->parent) || report_on(region).kind == Kind::at
          : has_node(placement->set.in_sync, cluster_.self()) && !replicas_.standing(region);
  if (report.kind == Kind::lacks && is_being_made)
    return {.report = {disk_.is_failing() ? Kind::failed : Kind::busy}};
  return {std::move(claim), report};
}

Backups::Report Backups::report_on(RegionId region) const {
  const auto standing = replicas_.standing(region);
  return standing && !standing->is_damaged ? Report{Kind::at, {standing->epoch, standing->position}}
                                           : Report{Kind::lacks};
}

void Backups::append(const Append& request, const std::shared_ptr<const void>& owner, const Answer& answer) {
  const auto reply = std::make_shared<FollowerReports>(std::vector<Report>(request.parts.size()));
  const storage::Completion answered = after_all(
      request.parts.size(), [reply, answer](const std::optional<Error>& /*none*/) { answer.send(*reply); });
  for (size_t index = 0; index < request.parts.size(); ++index) {
    append(request.parts[index], owner, answer.asker(), [reply, answered, index](Report report) {
      reply->reports[index] = report;
      answered(std::nullopt);
    });
  }
}

void Backups::append(const Append::Part& part, const std::shared_ptr<const void>& owner, NodeId primary,
                     const std::function<void(Report)>& done) {
  struct Held {
    Claims::Claim claim;
    storage::ReplicaStore::Files files;
  };
  auto [claim, before] = admit(part.region, part.epoch, part.term);
  const auto held = std::make_shared<Held>(std::move(claim));
  // The primary's next shipment must find the claim released.
  const auto finish = [held, done](Report report) {
    held->claim.reset();
    done(report);
  };
  if (!held->claim || part.records.empty() || before.kind != Kind::at || before.stamp != part.after)
    return finish(before);

  replicas_.tails().release(part.region, part.released);
  const auto logged = [this, finish, region = part.region](const std::optional<Error>& failure) {
    finish(failure ? report_failure(region, *failure) : report_on(region));
  };
  const std::optional<Error> failure = storage::attempt([&] {
    CommitFiles files{storage::ReplicaStore::files_named(part.records)};
    files.holders.assign(files.names.size(), primary);
    if (!files.names.empty()) held->files = supply_.open(files);
  });
  // If the primary has merged the files away since, only a new copy will do.
  if (failure && failure->code() == ErrorCode::not_found) return finish({Kind::lacks});
  failure ? logged(failure) : replicas_.append(part.region, part.after, {part.records, owner}, logged);
}

Backups::Report Backups::install(Install request, NodeId primary) {
  const RegionId region = request.image.region.head.id;
  // No claim is held during the copy, so that the region can be dropped, or get another primary.
  storage::ReplicaStore::Files files;
  if (const Admission first = admit(region, request.epoch, request.term); !first.claim) return first.report;
  if (const auto failure = storage::attempt([&] {
        files = supply_.open(request.image, primary, request.incarnation,
                             replicas_.standing(region).value_or(storage::RegionSet::Standing()).is_damaged);
      }))
    return report_failure(region, *failure);
  const Admission admission = admit(region, request.epoch, request.term);
  if (!admission.claim) return admission.report;
  // A copy that took long must not set back a replica that has caught up meanwhile.
  const storage::RegionHead& head = request.image.region.head;
  const ViewPtr view = cluster_.mirror().view();
  const Placement* placement = view->placement(region);
  if (placement == nullptr || has_node(placement->set.in_sync, cluster_.self()) ||
      (admission.report.stamp.epoch == request.term && admission.report.stamp.position >= head.position)) {
    return admission.report;
  }
  if (const auto failure = storage::attempt([&] { replicas_.install(request.image); }))
    return report_failure(region, *failure);
  return report_on(region);
}

Backups::Report Backups::report_failure(RegionId region, const Error& failure) {
  disk_.hear(failure);
  const std::lock_guard lock(mutex_);
  if (Clock::now() >= next_warning_) {
    next_warning_ = Clock::now() + warning_interval;
    actors::log_warning(fmt::format("cannot follow region {}: {}", region, failure.what()));
  }
  return {};
}

}  // namespace rowmill::cluster
