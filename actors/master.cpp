#include "actors/master.hpp"

#include <fmt/format.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <chrono>
#include <map>

#include "actors/cluster/reads.hpp"
#include "actors/daemon/administration.hpp"
#include "actors/daemon/cluster_writes.hpp"
#include "actors/daemon/job_board.hpp"
#include "actors/daemon/transfers.hpp"
#include "actors/daemon/write_split.hpp"
#include "actors/job.hpp"
#include "actors/reader.hpp"
#include "actors/region.hpp"
#include "actors/steward.hpp"
#include "kernel/base/random.hpp"
#include "kernel/wire/access_messages.hpp"

namespace rowmill::actors {
namespace {

// How long an on-demand daemon waits for the command that started it.
constexpr std::chrono::seconds first_session_patience{10};
constexpr size_t max_scans_per_session = 256;

// From a cluster's JobBoard.
struct StartSupervisor : Local {
  JobStart job;
};

struct StopSupervisor : Local {
  uint64_t id = 0;
  std::string reason;
};

class Master final : public caf::event_based_actor {
 public:
  Master(caf::actor_config& config, const Node& node, std::function<void()> ending)
      : event_based_actor(config),
        node_(node),
        announce_end_(std::move(ending)),
        steward_(spawn_steward(system(), node)),
        regions_(system(), node, caf::actor_cast<caf::actor>(this)) {}

  caf::behavior make_behavior() override {
    if (node_.on_demand) delayed_send(this, first_session_patience, Continue{});
    if (node_.board != nullptr) open_board();
    return {
        [this](const Arrival& arrival) {
          Reply reply(node_.transport, arrival.peer, arrival.frame.id(), arrival.caller);
          if (arrival.frame.is<wire::Mutate>() || arrival.frame.is<wire::Operate>())
            reply.hold(arrival.frame);
          reply.guard([&] { dispatch(arrival.frame, reply); });
        },
        [this](const LongScan& scan) { scan.reply.guard([&] { start_reader(scan); }); },
        [this](const ScanEnded& scan) { close_scan(scan.peer, scan.scanner); },
        [this](StartSupervisor& start) {
          if (!ending_) supervise(std::move(start.job), std::nullopt);
        },
        [this](const StopSupervisor& stop) {
          if (const auto job = jobs_.find(stop.id); job != jobs_.end())
            send(job->second.actor, Stop{{}, stop.reason});
        },
        [this](JobEnded job) {
          // A job that was taken over may have come back already.
          if (const auto ended = jobs_.find(job.id);
              ended != jobs_.end() && ended->second.actor == current_sender())
            jobs_.erase(ended);
          send(steward_, job);
          end_if_idle();
        },
        [this](const PeerLost& lost) {
          if (close_session(lost.peer)) end_if_idle();
        },
        [this](Continue /*patience*/) { end_if_idle(); },
        [this](const Stop& stop) {
          begin_ending();
          for (const auto& [id, job] : jobs_) send(job.actor, stop);
          end_if_idle();
        },
    };
  }

  void on_exit() override {
    send(steward_, Stop{});
    while (!sessions_.empty()) close_session(sessions_.begin()->first);
    regions_.stop_all();
  }

 private:
  struct Session {
    uint64_t client = 0;
    std::map<uint64_t, caf::actor> readers;
    uint64_t last_request = 0;  // the highest id that has been begun; kept only over TCP
  };
  struct RunningJob {
    caf::actor actor;
    std::optional<wire::Peer> owner;  // nothing once it is detached
  };

  void dispatch(const wire::Frame& frame, const Reply& reply) {
    using namespace wire;
    if (frame.is<Goodbye>()) return handle(Goodbye{}, reply);
    if (ending_) throw Error(ErrorCode::unavailable, "the daemon is shutting down");
    if (reply.caller().is_remote) note_begun(reply);
    if (node_.board != nullptr && node_.board->serve(frame, reply)) return;
    if (handle_one_of<Scan, Mutate, Operate, NextPage, CloseScan, CountRows, RunJob, KillJob, WatchJob,
                      Hello>(frame, reply) ||
        (node_.cluster == nullptr && handle_one_of<FlushTable, CompactTable>(frame, reply)) ||
        inform(node_, frame, reply)) {
      return;
    }
    if (frame.is<DetachJob>()) disown(frame.as<DetachJob>());
    regions_.forget_dropped();
    spawn_errand(system(), node_, {{}, frame, reply});
  }

  template <class... Requests>
  bool handle_one_of(const wire::Frame& frame, const Reply& reply) {
    return ((frame.is<Requests>() && (handle(frame.as<Requests>(), reply), true)) || ...);
  }

  void handle(const wire::Hello& hello, const Reply& reply) {
    if (hello.client != 0 && std::ranges::find(departed_, hello.client) != departed_.end()) {
      throw Error(ErrorCode::invalid, "this client has said goodbye; a new session needs a new client id");
    }
    sessions_[reply.peer()].client = hello.client;
    if (reply.caller().is_remote) node_.transfers.open_session(reply.peer());
    reply.send(wire::Done{});
  }

  // A client whose job has just ended may say goodbye before the job has cleared up.
  void handle(const wire::Goodbye& /*goodbye*/, const Reply& reply) {
    close_sessions_of_client(reply.peer());
    if (!is_needed()) begin_ending();
    reply.send(wire::Farewell{.ending = ending_, .pid = ::getpid()});
    end_if_idle();
  }

  // A retry that is refused here may have been applied when it was first sent.
  template <class Write>
    requires requires(Write write) { write.retry_of; }
  void handle(Write request, const Reply& reply) {
    const bool is_retry = request.retry_of.has_value();
    const std::optional<Error> refusal = storage::attempt([&] { route(std::move(request), reply); });
    if (!refusal) return;
    if (!is_retry || refusal->code() == ErrorCode::unavailable) throw Error(*refusal);
    throw Error(ErrorCode::uncertain, refusal->what())
        .within("the write may or may not have been applied before the daemon went away");
  }

  void route(wire::Mutate request, const Reply& reply) {
    const catalog::TablePtr table = node_.catalog.usable(request.table);
    const RequestId id = request_id(reply, request.retry_of);
    if (request.rows.empty()) return reply.send(wire::Done{});
    if (node_.cluster != nullptr) return pass_on(*node_.cluster, *table, id, std::move(request.rows), reply);
    auto parts = split_by_region(*table, std::move(request.rows), check_mutations);
    const storage::Completion answer = reply.after(parts.size(), false);
    for (auto& [index, part] : parts)
      send(regions_.of(table, index), WriteRows{{}, id, std::move(part.rows), answer});
  }

  void route(wire::Operate request, const Reply& reply) {
    const catalog::TablePtr table = node_.catalog.usable(request.table);
    const RequestId id = request_id(reply, request.retry_of);
    if (request.operations.empty()) return reply.send(wire::Results{});
    if (node_.cluster != nullptr)
      return pass_on(*node_.cluster, *table, id, std::move(request.operations), reply);
    const ResultGatherer results(reply, request.operations.size());
    for (auto& [index, part] : split_by_region(*table, std::move(request.operations), check_operation)) {
      send(regions_.of(table, index),
           OperateOnRows{{}, id, std::move(part.rows), results.part(std::move(part.places))});
    }
  }

  void handle(wire::Scan request, const Reply& reply) {
    if (node_.reads != nullptr) {
      const auto hand_over = [self = caf::actor_cast<caf::actor>(this)](std::shared_ptr<Pages> pages,
                                                                        const Reply& asker) {
        caf::anon_send(self, LongScan{{}, std::move(pages), asker});
      };
      return node_.reads->scan(std::move(request), reply, hand_over);
    }
    const catalog::TablePtr table = node_.catalog.at(request.table);
    const size_t first =
        table->region_of(request.rows.empty() ? request.scan.range.start : request.rows.front());
    send(regions_.of(table, first), Asked<wire::Scan>{{}, std::move(request), reply});
  }

  void handle(const wire::NextPage& request, const Reply& reply) {
    const auto& readers = session_of(reply).readers;
    const auto reader = readers.find(request.scanner);
    if (reader == readers.end())
      throw Error(ErrorCode::not_found, "the scan was closed, or its daemon went away; scan again");
    send(reader->second, Asked<wire::NextPage>{{}, request, reply});
  }

  void handle(const wire::CloseScan& request, const Reply& reply) {
    close_scan(reply.peer(), request.scanner);
    reply.send(wire::Done{});
  }

  void handle(wire::CountRows request, const Reply& reply) {
    spawn_counter(system(), node_, {{}, std::move(request), reply});
  }
  void handle(const wire::FlushTable& request, const Reply& reply) { flush(request.table, false, reply); }
  void handle(const wire::CompactTable& request, const Reply& reply) { flush(request.table, true, reply); }

  void handle(wire::RunJob request, const Reply& reply) {
    session_of(reply);
    JobRecord job = node_.history.open(request);
    node_.history.watch(job.status.id, reply);
    send(steward_, JobBegan{});
    supervise({.request = std::move(request), .entry = {std::move(job)}, .asker = reply}, reply.peer());
  }

  void supervise(JobStart job, std::optional<wire::Peer> owner) {
    const uint64_t id = job.entry.id();
    jobs_[id] = {spawn_job(system(), node_, std::move(job), caf::actor_cast<caf::actor>(this)),
                 std::move(owner)};
  }

  void open_board() {
    const auto self = caf::actor_cast<caf::actor>(this);
    node_.board->open({[self](JobStart job) { caf::anon_send(self, StartSupervisor{{}, std::move(job)}); },
                       [self](uint64_t id, std::string reason) {
                         caf::anon_send(self, StopSupervisor{{}, id, std::move(reason)});
                       }});
  }

  void handle(const wire::WatchJob& request, const Reply& reply) { node_.history.watch(request.id, reply); }

  // An errand answers, once the history has the job.
  void disown(const wire::DetachJob& request) {
    if (const auto job = jobs_.find(request.id); job != jobs_.end()) job->second.owner.reset();
  }

  void handle(const wire::KillJob& request, const Reply& reply) {
    const auto job = jobs_.find(request.id);
    if (job == jobs_.end()) throw JobHistory::no_running_job(request.id);
    send(job->second.actor, Stop{{}, "it was killed"});
    reply.send(wire::Done{});
  }

  void flush(std::string_view name, bool compact, const Reply& reply) {
    const catalog::TablePtr table = node_.catalog.usable(name);
    const storage::Completion answer = reply.after(table->regions.size(), true);
    for (size_t index = 0; index < table->regions.size(); ++index)
      send(regions_.of(table, index), FlushRegion{{}, compact, answer});
  }

  RequestId request_id(const Reply& reply, std::optional<uint64_t> retry_of) {
    return {session_of(reply).client, retry_of.value_or(reply.id()), retry_of.has_value()};
  }

  void start_reader(const LongScan& scan) {
    auto& readers = session_of(scan.reply).readers;
    if (readers.size() >= max_scans_per_session) {
      throw Error(ErrorCode::invalid,
                  fmt::format("a session has at most {} scans open", max_scans_per_session));
    }
    ++last_scanner_;
    readers[last_scanner_] = spawn_reader(system(), last_scanner_, scan, caf::actor_cast<caf::actor>(this));
  }

  void close_scan(const wire::Peer& peer, uint64_t scanner) {
    const auto session = sessions_.find(peer);
    if (session == sessions_.end()) return;
    if (const auto reader = session->second.readers.extract(scanner)) send(reader.mapped(), Stop{});
  }

  Session& session_of(const Reply& reply) {
    const auto session = sessions_.find(reply.peer());
    if (session == sessions_.end())
      throw Error(ErrorCode::invalid, "this request needs a session; send hello first");
    return session->second;
  }

  bool close_session(const wire::Peer& peer) {
    const auto session = sessions_.extract(peer);
    node_.history.forget_watchers(peer);
    if (node_.board != nullptr) node_.board->forget_client(peer);
    node_.transfers.close_session(peer);
    if (!session) return false;
    for (const auto& [scanner, reader] : session.mapped().readers) send(reader, Stop{});
    for (const auto& [id, job] : jobs_) {
      if (job.owner == session.key()) send(job.actor, Stop{{}, "the client that started it went away"});
    }
    return true;
  }

  // A client that dialled again may have left a session whose loss has not been noticed yet, or a Hello that
  // is still on its way. Neither may keep an on-demand daemon up.
  void close_sessions_of_client(const wire::Peer& peer) {
    const auto own = sessions_.find(peer);
    if (own == sessions_.end()) return;
    departed_[departures_++ % departed_.size()] = own->second.client;
    std::vector<wire::Peer> peers;
    for (const auto& [other, session] : sessions_) {
      if (other == peer || (session.client != 0 && session.client == own->second.client))
        peers.push_back(other);
    }
    for (const wire::Peer& ended : peers) close_session(ended);
  }

  void note_begun(const Reply& reply) {
    if (const auto session = sessions_.find(reply.peer()); session != sessions_.end())
      session->second.last_request = std::max(session->second.last_request, reply.id());
  }

  void begin_ending() {
    if (std::exchange(ending_, true)) return;
    if (node_.board != nullptr) node_.board->leave();
    announce_end_();
    for (const auto& [peer, session] : sessions_) {
      if (!wire::public_key_of(peer).empty())
        Reply(node_.transport, peer, 0).send(wire::Closing{session.last_request});
    }
  }

  bool is_needed() const {
    return !node_.on_demand || !sessions_.empty() || std::ranges::any_of(jobs_, [this](const auto& job) {
      return !job.second.owner && node_.history.is_running(job.first);
    });
  }

  void end_if_idle() {
    if (!is_needed()) begin_ending();
    if (ending_ && jobs_.empty()) quit();
  }

  const Node& node_;
  std::function<void()> announce_end_;
  caf::actor steward_;
  RegionActors regions_;
  std::map<wire::Peer, Session> sessions_;
  std::map<uint64_t, RunningJob> jobs_;
  // A client that outlives a daemon must not find one of its old scans' numbers in use.
  uint64_t last_scanner_ = random_id() >> 12;
  std::array<uint64_t, 256> departed_{};  // the last clients to say goodbye
  size_t departures_ = 0;
  bool ending_ = false;
};

}  // namespace

caf::actor spawn_master(caf::actor_system& system, const Node& node, std::function<void()> ending) {
  return system.spawn<Master>(node, std::move(ending));
}

}  // namespace rowmill::actors
