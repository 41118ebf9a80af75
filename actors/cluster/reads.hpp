// Reading a table wherever its regions are.
#pragma once

#include <span>
#include <vector>

#include "actors/catalog/catalog.hpp"
#include "actors/daemon/pager.hpp"
#include "actors/daemon/reply.hpp"

namespace rowmill::cluster {

class Cluster;
class PinHost;
class TaskQueue;
struct View;

// The table that a client means. Throws `unavailable` if there is none but the view may be old.
catalog::TablePtr table_named(Cluster& cluster, const View& view, std::string_view name);

// As the Catalog's members of those names. Both wait, and work on drafts too.
bool has_rows(Cluster& cluster, const catalog::Table& table);
std::vector<catalog::SnapshotPtr> gather_snapshots(Cluster& cluster,
                                                   std::span<const catalog::Catalog::Rows> wanted);

// It waits. The scan is not reversed.
uint64_t count_rows(Cluster& cluster, const wire::CountRows& request, const actors::Progress& progress);

// Answers clients' gets and scans, and other nodes' requests for this one's rows. Any thread may call.
class Reads {
 public:
  // Takes a scan that has more than one page, none of which has been sent.
  using HandOver = std::function<void(std::shared_ptr<actors::Pages>, const actors::Reply&)>;

  // Make it before the cluster starts, and keep it until that has stopped.
  Reads(Cluster& cluster, size_t cores);
  ~Reads();

  // Never waits.
  void scan(wire::Scan request, const actors::Reply& reply, HandOver hand_over);

 private:
  struct Task;

  bool try_at_once(const std::shared_ptr<const Task>& task);
  void scan_with_patience(std::shared_ptr<const Task> task);

  Cluster& cluster_;
  std::unique_ptr<PinHost> host_;
  std::unique_ptr<TaskQueue> patient_scans_;
};

}  // namespace rowmill::cluster
