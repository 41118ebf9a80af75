#include "actors/cluster/writes.hpp"

#include <fmt/format.h>

#include "actors/cluster/patience.hpp"
#include "actors/cluster/primaries.hpp"

namespace rowmill::cluster {

namespace {

using namespace std::chrono_literals;

constexpr auto tick_interval = 20ms;
constexpr auto pause_after_refusal = 20ms;
constexpr auto time_sent_away = 2s;
constexpr auto patience_with_shared_frame = 250ms;
constexpr size_t frames_in_flight = 1;
constexpr size_t rows_worth_a_frame = 128;
constexpr size_t most_parts_in_a_frame = 256;

}  // namespace

Writes::Writes(Cluster& cluster, Primaries& primaries)
    : cluster_(cluster),
      primaries_(primaries),
      view_(cluster.mirror().view()),
      ticker_(tick_interval, [this] { tick(); }) {
  cluster.mirror().listen(
      [this](const ViewPtr& /*view*/, std::span<const RegionId> /*changed*/) { ticker_.wake(); });
}

void Writes::stop() {
  ticker_.stop();
  {
    const std::lock_guard lock(mutex_);
    is_stopped_ = true;
  }
  tick();
}

void Writes::submit(const catalog::Table& table, RequestId request, std::vector<Part> parts,
                    Completion done) {
  const auto shared_done = std::make_shared<const Completion>(std::move(done));
  const Clock::time_point now = Clock::now();
  std::unique_lock lock(mutex_);
  catch_up();
  if (request.client == 0) request = {cluster_.incarnation(), ++last_request_};
  const bool is_refused = is_stopped_ || (!request.retry && sent_away_.contains(request.client));
  for (Part& part : parts) {
    const auto content = std::make_shared<const storage::WriteContent>(std::move(part.content));
    const auto piece = std::make_shared<Piece>(
        Piece{{part.region, 0, table.version, request, {content}}, std::move(part.places), shared_done, now});
    is_refused ? finish(*piece, Error(ErrorCode::unavailable, "this node cannot take the write"))
               : enqueue(table.id, piece);
  }
  carry_out(lock);
}

// The pieces of a region that has been split go to its halves before any later write can.
void Writes::catch_up() {
  ViewPtr latest = cluster_.mirror().view();
  if (latest == view_) return;
  view_ = std::move(latest);
  std::vector<Lane> orphans;
  for (auto next = lanes_.begin(); next != lanes_.end();) {
    auto& [region, lane] = *next++;
    const Placement* placement = view_->placement(region);
    if (placement == nullptr || placement->set.term != lane.term) stall(lane);
    if (placement == nullptr) {
      orphans.push_back(std::move(lanes_.extract(region).mapped()));
    } else {
      resume(region, lane);
    }
  }
  for (const Lane& lane : orphans) {
    for (const PiecePtr& piece : lane.pieces) enqueue(lane.table, piece);
  }
}

void Writes::enqueue(uint64_t table, const PiecePtr& piece) {
  const RegionId region = piece->message.region;
  if (view_->placement(region) != nullptr) {
    Lane& lane = lanes_[region];
    lane.table = table;
    lane.pieces.push_back(piece);
    if (lane.attempt != 0) return dispatch(lane, piece);
    if (Clock::now() >= lane.resume_at) resume(region, lane);
    return;
  }
  const catalog::TablePtr current = view_->table(table);
  if (!current) return finish(*piece, Error(ErrorCode::not_found, "the table has been dropped"));

  const storage::WriteContent& content = *piece->message.rows.content;
  std::map<RegionId, Part> parts;
  for (size_t index = 0; index < piece->places.size(); ++index) {
    const bool operates = !content.operations.empty();
    Part& part = parts[current
                           ->regions[current->region_of(operates ? content.operations[index].row
                                                                 : content.rows[index].row)]
                           .id];
    operates ? part.content.operations.push_back(content.operations[index])
             : part.content.rows.push_back(content.rows[index]);
    part.places.push_back(piece->places[index]);
  }
  for (auto& [id, part] : parts) {
    const auto half =
        std::make_shared<Piece>(Piece{piece->message, std::move(part.places), piece->done, piece->since});
    half->message.region = id;
    half->message.rows.content = std::make_shared<const storage::WriteContent>(std::move(part.content));
    enqueue(table, half);
  }
}

void Writes::resume(RegionId region, Lane& lane) {
  const storage::ReplicaSet& set = view_->placement(region)->set;
  const bool has_primary = view_->is_up(set.primary, set.incarnation);
  if (!has_primary || set.in_sync.size() < storage::least_replicas) {
    const catalog::TablePtr table = view_->table(lane.table);
    const std::string name =
        fmt::format("region {} of {}", region, table ? table->title() : "a dropped table");
    lane.hindrance = has_primary ? waits_for_second_copy(name)
                                 : fmt::format("{} is waiting for node {}, which is down", name,
                                               view_->name_of(set.primary));
    return;
  }
  if (lane.attempt != 0) return;
  lane.attempt = ++last_attempt_;
  lane.term = set.term;
  for (const PiecePtr& piece : lane.pieces) dispatch(lane, piece);
}

void Writes::dispatch(const Lane& lane, const PiecePtr& piece) {
  const NodeId primary = view_->placement(piece->message.region)->set.primary;
  std::deque<Dispatch>& waiting = outboxes_[primary].waiting;
  const bool is_same_request = !waiting.empty() && waiting.back().attempts.back().first->done == piece->done;
  const bool is_shareable = !lane.is_slow && piece->places.size() < rows_worth_a_frame;
  const bool shares = !waiting.empty() && waiting.back().is_shareable && is_shareable &&
                      waiting.back().rows < rows_worth_a_frame;
  const bool joins = shares || (is_same_request && waiting.back().attempts.size() < most_parts_in_a_frame);
  Dispatch& open = joins ? waiting.back() : waiting.emplace_back();
  open.rows += piece->places.size();
  open.is_shareable &= is_shareable;
  piece->message.term = lane.term;
  open.request.revision = view_->revision;
  open.request.parts.push_back(piece->message);
  open.attempts.emplace_back(piece, lane.attempt);
  piece->was_in_doubt = std::exchange(piece->message.request.retry, true);
}

void Writes::stall(Lane& lane) {
  lane.attempt = 0;
  std::erase_if(lane.pieces, [](const PiecePtr& piece) { return piece->is_answered; });
}

void Writes::hear(NodeId primary, const std::vector<std::pair<PiecePtr, uint64_t>>& attempts,
                  Outcome<Written> outcome) {
  std::unique_lock lock(mutex_);
  --outboxes_[primary].unanswered;
  outcome.reply.parts.resize(attempts.size());
  for (size_t index = 0; index < attempts.size(); ++index) {
    const auto& [piece, attempt] = attempts[index];
    const auto found = lanes_.find(piece->message.region);
    if (found == lanes_.end() || found->second.attempt != attempt) continue;
    Lane& lane = found->second;
    Written::Part& part = outcome.reply.parts[index];
    std::optional<Error> failure = outcome.failure;
    if (part.failure) failure = Error(part.failure->code, part.failure->message);
    if (failure && failure->code() == ErrorCode::unavailable) {
      stall(lane);
      lane.hindrance = failure->what();
      lane.resume_at = Clock::now() + pause_after_refusal;
      continue;
    }
    piece->message.request.retry = piece->was_in_doubt;
    finish(*piece, std::move(failure), std::move(part.results));
    while (!lane.pieces.empty() && lane.pieces.front()->is_answered) lane.pieces.pop_front();
    if (lane.pieces.empty()) lanes_.erase(found);
  }
  carry_out(lock);
}

void Writes::finish(Piece& piece, std::optional<Error> failure, std::vector<RowResult> results) {
  if (std::exchange(piece.is_answered, true)) return;
  // A refusal says nothing of an earlier sending, unless it is about the rows as they are.
  if (failure && piece.message.request.retry && failure->code() != ErrorCode::unavailable &&
      failure->code() != ErrorCode::invalid) {
    failure = Error(ErrorCode::uncertain, failure->what());
  }
  answers_.emplace_back(
      [done = piece.done, places = std::move(piece.places), failure = std::move(failure),
       results = std::move(results)]() mutable { (*done)(places, std::move(failure), std::move(results)); });
}

void Writes::tick() {
  const Clock::time_point now = Clock::now();
  std::unique_lock lock(mutex_);
  catch_up();
  for (auto& [primary, outbox] : outboxes_) outbox.is_overdue = !outbox.waiting.empty();
  std::erase_if(sent_away_, [&](const auto& client) { return now > client.second; });
  for (auto next = lanes_.begin(); next != lanes_.end();) {
    auto& [region, lane] = *next;
    // A frame's answer waits for its slowest region, which must not hold up the other requests in it.
    const std::optional<Clock::time_point> shared_at =
        lane.pieces.empty() ? std::nullopt : lane.pieces.front()->shared_at;
    if (shared_at && now - *shared_at > patience_with_shared_frame && !std::exchange(lane.is_slow, true))
      stall(lane);
    if (now >= lane.resume_at) resume(region, lane);
    while (!lane.pieces.empty()) {
      Piece& oldest = *lane.pieces.front();
      const std::optional<Error> failure =
          is_stopped_ ? Error(ErrorCode::unavailable, "the daemon is shutting down")
                      : give_up(cluster_, now - oldest.since,
                                lane.hindrance.empty() ? fmt::format("region {} does not answer", region)
                                                       : lane.hindrance);
      if (!failure && !oldest.is_answered) break;
      if (failure && failure->code() == ErrorCode::unavailable) {
        for (const PiecePtr& piece : std::exchange(lane.pieces, {})) {
          sent_away_[piece->message.request.client] = now + time_sent_away;
          finish(*piece, failure);
        }
        break;
      }
      finish(oldest, failure);
      lane.pieces.pop_front();
    }
    next = lane.pieces.empty() ? lanes_.erase(next) : std::next(next);
  }
  carry_out(lock);
}

bool Writes::Outbox::has_frame_due() const {
  return !waiting.empty() && (unanswered < frames_in_flight || is_overdue || waiting.size() > 1 ||
                              !waiting.front().is_shareable || waiting.front().rows >= rows_worth_a_frame);
}

Writes::Dispatch Writes::take_frame(Outbox& outbox) {
  Dispatch frame = std::move(outbox.waiting.front());
  outbox.waiting.pop_front();
  outbox.is_overdue = false;
  ++outbox.unanswered;
  const bool is_shared = frame.attempts.front().first->done != frame.attempts.back().first->done;
  const std::optional<Clock::time_point> shared_at = is_shared ? std::optional(Clock::now()) : std::nullopt;
  for (size_t index = frame.attempts.size(); index-- > 0;) {
    const auto lane = lanes_.find(frame.request.parts[index].region);
    if (lane != lanes_.end() && lane->second.attempt == frame.attempts[index].second) {
      frame.attempts[index].first->shared_at = shared_at;
      continue;
    }
    // Its lane has stalled since, and it would overtake the pieces before it.
    frame.attempts.erase(frame.attempts.begin() + static_cast<ptrdiff_t>(index));
    frame.request.parts.erase(frame.request.parts.begin() + static_cast<ptrdiff_t>(index));
  }
  return frame;
}

// One thread at a time sends, so frames keep their order though the lock is released.
void Writes::carry_out(std::unique_lock<std::mutex>& lock) {
  if (!std::exchange(is_dispatching_, true)) {
    const auto next_due = [&] {
      return std::ranges::find_if(outboxes_, [](const auto& named) { return named.second.has_frame_due(); });
    };
    for (auto due = next_due(); due != outboxes_.end(); due = next_due()) {
      const NodeId primary = due->first;
      Dispatch frame = take_frame(due->second);
      lock.unlock();
      auto heard = [this, primary, attempts = std::move(frame.attempts)](Outcome<Written> outcome) {
        hear(primary, attempts, std::move(outcome));
      };
      if (primary != cluster_.self()) {
        cluster_.peers().call(primary, frame.request, heard);
      } else {
        primaries_.write(std::move(frame.request),
                         [heard = std::move(heard)](Written reply) { heard({.reply = std::move(reply)}); });
      }
      lock.lock();
    }
    is_dispatching_ = false;
  }
  const std::vector<std::function<void()>> answers = std::exchange(answers_, {});
  lock.unlock();
  for (const auto& answer : answers) answer();
}

}  // namespace rowmill::cluster
