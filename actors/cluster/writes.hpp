#pragma once

#include <deque>
#include <map>
#include <mutex>

#include "actors/cluster/cluster.hpp"
#include "actors/cluster/replica_messages.hpp"
#include "actors/cluster/routine.hpp"

namespace rowmill::cluster {

class Primaries;

// Passes the writes of this node's clients on to the regions' primaries, and again after a failover, a move
// or a split. The writes to one region take effect in the order of the calls. Any thread may call.
class Writes {
 public:
  // A region's part of a request.
  struct Part {
    RegionId region = 0;
    storage::WriteContent content;
    std::vector<uint32_t> places;  // of its rows or operations in the request
  };
  // For the rows at `places`: each row is told of once. It must not block.
  using Completion =
      std::function<void(const std::vector<uint32_t>& places, std::optional<Error>, std::vector<RowResult>)>;

  Writes(Cluster& cluster, Primaries& primaries);

  void start() { ticker_.start(); }
  // Fails those that are unanswered, and all later ones.
  void stop();

  // The parts have been checked against `table`.
  void submit(const catalog::Table& table, RequestId request, std::vector<Part> parts, Completion done);

 private:
  using Clock = std::chrono::steady_clock;

  struct Piece {
    Forward::Part message;
    std::vector<uint32_t> places;
    std::shared_ptr<const Completion> done;
    Clock::time_point since;
    bool was_in_doubt = false;                   // before its last sending
    std::optional<Clock::time_point> shared_at;  // when it was put in a frame with other requests
    bool is_answered = false;
  };
  using PiecePtr = std::shared_ptr<Piece>;
  // The unanswered pieces of one region. They are all under way, or none is.
  struct Lane {
    uint64_t table = 0;
    std::deque<PiecePtr> pieces;
    uint64_t attempt = 0;  // 0: none is under way
    uint32_t term = 0;
    Clock::time_point resume_at;
    std::string hindrance;
    bool is_slow = false;  // so its pieces share no frame with other requests
  };
  struct Dispatch {
    Forward request;
    std::vector<std::pair<PiecePtr, uint64_t>> attempts;
    size_t rows = 0;
    bool is_shareable = true;
  };
  // The frames for one primary. While some are unanswered, small requests gather in the next, and so share
  // its messages and its syncs.
  struct Outbox {
    std::deque<Dispatch> waiting;
    size_t unanswered = 0;
    bool is_overdue = false;

    bool has_frame_due() const;
  };

  void catch_up();
  void enqueue(uint64_t table, const PiecePtr& piece);
  void resume(RegionId region, Lane& lane);
  void dispatch(const Lane& lane, const PiecePtr& piece);
  static void stall(Lane& lane);
  void hear(NodeId primary, const std::vector<std::pair<PiecePtr, uint64_t>>& attempts,
            Outcome<Written> outcome);
  void finish(Piece& piece, std::optional<Error> failure, std::vector<RowResult> results = {});
  void tick();
  Dispatch take_frame(Outbox& outbox);
  void carry_out(std::unique_lock<std::mutex>& lock);

  Cluster& cluster_;
  Primaries& primaries_;
  std::mutex mutex_;
  ViewPtr view_;
  std::map<RegionId, Lane> lanes_;
  uint64_t last_attempt_ = 0;
  // Clients that were told to go elsewhere. What they had sent meanwhile must not overtake their retries.
  std::map<uint64_t, Clock::time_point> sent_away_;
  std::map<NodeId, Outbox> outboxes_;
  uint64_t last_request_ = 0;  // for clients that have no id
  std::vector<std::function<void()>> answers_;
  bool is_dispatching_ = false;
  bool is_stopped_ = false;
  Routine ticker_;
};

}  // namespace rowmill::cluster
