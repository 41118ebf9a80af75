#include "actors/daemon/job_hosting.hpp"

#include <fcntl.h>
#include <fmt/format.h>

#include <deque>

#include "actors/daemon/job_host_messages.hpp"
#include "actors/daemon/job_site.hpp"
#include "actors/daemon/log.hpp"

namespace rowmill::actors {
namespace {

namespace fs = std::filesystem;
using cluster::Answer;
using cluster::NodeId;

constexpr std::chrono::seconds closing_patience{5};
constexpr size_t log_piece_bytes = size_t{256} << 10;

Error given_up() { return {ErrorCode::unavailable, "the node has given up its part of the job"}; }

Buffer buffer_of(std::string_view bytes) {
  Buffer buffer;
  buffer.append(bytes);
  return buffer;
}

}  // namespace

// One run of another node's job. It takes the orders one after the other, on the pool's threads.
class JobHosting::Guest : public std::enable_shared_from_this<Guest> {
 public:
  Guest(const Node& node, NodeId supervisor, OpenHost opening)
      : node_(node),
        supervisor_(supervisor),
        opening_(std::move(opening)),
        folder_(node.folder.path() / folder_for(opening_.commit)) {}

  bool is_orphan(const cluster::View& view) const {
    if (view.revision < opening_.revision) return false;
    const std::optional<JobEntry> entry = JobEntry::find(view, opening_.job);
    return !entry || entry->job.status.ended() || entry->job.commit != opening_.commit ||
           !view.is_up(supervisor_, entry->incarnation);
  }

  template <class Order>
  void take(Order order, const Answer& answer) {
    post([this, order = std::move(order), answer]() mutable {
      const std::optional<Error> failure = storage::attempt([&] {
        if (!site_ && !std::same_as<Order, OpenHost> && !std::same_as<Order, CloseHost>) throw given_up();
        answer.send(obey(order));
      });
      if (failure) answer.fail(*failure);
    });
  }

  void dismiss() {
    post([this] { obey(CloseHost{}); });
  }

  void clear_up() {
    site_.reset();
    files_.reset();
    std::error_code ignored;
    fs::remove_all(folder_, ignored);
  }

 private:
  void post(std::function<void()> task) {
    const std::lock_guard lock(mutex_);
    tasks_.push_back(std::move(task));
    if (tasks_.size() == 1) node_.cluster->pool().post([self = shared_from_this()] { self->work(); });
  }

  void work() {
    for (std::unique_lock lock(mutex_); !tasks_.empty(); tasks_.pop_front()) {
      const std::function<void()>& task = tasks_.front();
      lock.unlock();
      task();
      lock.lock();
    }
  }

  wire::Done obey(const OpenHost& /*order*/) {
    if (is_orphan(*node_.cluster->mirror().await(opening_.revision))) throw given_up();
    Environment::system().make_folder(folder_);
    log_ = Descriptor::open(folder_ / "log", O_RDONLY | O_CREAT);
    site_.emplace(node_, files_.emplace(node_), [this](uint64_t serial, const wire::Frame& frame) {
      pass_on_log();
      report(serial, translate(frame));
    });
    return {};
  }

  TablesCut obey(const PinTables& order) { return {site_->pin(order.needs).get()}; }

  wire::Done obey(const StartWorker& order) {
    site_->start(order.serial);
    return {};
  }

  // A share that cannot begin here is its worker's failure, and not the host's.
  wire::Done obey(AssignWorker& order) {
    const std::optional<Error> failure = storage::attempt([&] {
      engine::JobPlan& plan = order.job.plan;
      files_->localize(opening_.files, plan,
                       [&](const engine::Split& split) { return split.worker == order.job.worker; });
      plan.log_file = folder_ / "log";
      const fs::path output = plan.setup.outputs.front().is_table() ? node_.store.segment_folder() : folder_;
      for (std::string& stem : plan.output_stems) stem = output / fs::path(stem).filename();
      site_->assign(order.serial, std::move(order.job));
    });
    if (failure) {
      const Error named = failure->within("on " + node_.config.network.address());
      report(order.serial, wire::encode(0, wire::Failure{named.code(), named.what()}));
    }
    return {};
  }

  wire::Done obey(const TellWorker& order) {
    site_->tell(order.serial, buffer_of(order.frame));
    return {};
  }

  wire::Done obey(const EndWorker& order) {
    site_->end(order.serial);
    return {};
  }

  wire::Done obey(const SealHost& /*order*/) {
    site_->seal();
    return {};
  }

  static wire::Done obey(const CheckHost& /*order*/) { return {}; }

  wire::Done obey(const CloseHost& /*order*/) {
    clear_up();
    node_.cluster->pool().post([&workers = node_.workers] { workers.warm_up(); });
    return {};
  }

  // Messages name the job's files as the user did, and not as this node does.
  Buffer translate(const wire::Frame& frame) const {
    const auto rename = [this](std::string& text) { text = files_->with_stream_names(std::move(text)); };
    const auto with_notes_renamed = [&](auto message) {
      std::ranges::for_each(message.totals.notes, rename);
      return wire::encode(0, message);
    };
    if (frame.is<WorkerProgress>()) return with_notes_renamed(frame.as<WorkerProgress>());
    if (frame.is<Finished>()) return with_notes_renamed(frame.as<Finished>());
    if (frame.is<Mapped>()) return wire::encode(0, frame.as<Mapped>());
    if (frame.is<LinkBroken>()) return wire::encode(0, frame.as<LinkBroken>());
    if (frame.is<WorkerCrashed>()) {
      auto crash = frame.as<WorkerCrashed>();
      rename(crash.place);
      return wire::encode(0, crash);
    }
    auto failure = frame.as<wire::Failure>();
    rename(failure.message);
    return wire::encode(0, failure);
  }

  void pass_on_log() {
    log_piece_.resize(log_piece_bytes);
    for (ssize_t size = 0; (size = ::read(log_.get(), log_piece_.data(), log_piece_bytes)) > 0;)
      report(0, wire::encode(0, WorkersLogged{log_piece_.view().substr(0, static_cast<size_t>(size))}));
  }

  // The supervisor learns of a lost report from its next order, which fails.
  void report(uint64_t serial, const Buffer& frame) {
    node_.cluster->peers().call(supervisor_, HostReport{opening_.commit, serial, frame.view()},
                                [weak = weak_from_this()](const cluster::Outcome<wire::Done>& outcome) {
                                  if (!outcome.failure) return;
                                  if (const auto self = weak.lock()) self->dismiss();
                                });
  }

  const Node& node_;
  NodeId supervisor_;
  OpenHost opening_;
  fs::path folder_;
  Descriptor log_;
  Buffer log_piece_;
  std::optional<JobFiles> files_;
  std::optional<JobSite> site_;
  std::mutex mutex_;
  std::deque<std::function<void()>> tasks_;  // the first is under way
};

class JobHosting::RemoteHost final : public JobHost {
 public:
  RemoteHost(JobHosting& hosting, NodeId node, const JobEntry& entry, Inbox inbox)
      : hosting_(hosting),
        peers_(hosting.cluster_.peers()),
        node_(node),
        commit_(entry.job.commit),
        inbox_(std::move(inbox)) {
    const std::lock_guard lock(hosting_.mutex_);
    hosting_.inboxes_[{commit_, node_}] = inbox_;
    order(OpenHost{commit_, entry.job.status.id, hosting_.cluster_.mirror().view()->revision, entry.files});
  }

  ~RemoteHost() override {
    close();
    if (!peers_.is_silent(node_)) closed_.wait_for(closing_patience);
    const std::lock_guard lock(hosting_.mutex_);
    hosting_.inboxes_.erase({commit_, node_});
  }

  std::future<std::vector<engine::Split>> pin(const TableNeeds& needs) override {
    return std::async(std::launch::deferred,
                      [answer = peers_.send(node_, PinTables{commit_, needs})]() mutable {
                        cluster::Outcome<TablesCut> outcome = answer.get();
                        if (outcome.failure) throw Error(*outcome.failure);
                        return std::move(outcome.reply.splits);
                      });
  }

  void start(uint64_t serial) override { order(StartWorker{commit_, serial}); }
  void assign(uint64_t serial, StartJob job) override {
    order(AssignWorker{commit_, serial, std::move(job)});
  }
  void tell(uint64_t serial, Buffer frame) override {
    order(TellWorker{commit_, serial, std::string(frame.view())});
  }
  void end(uint64_t serial) override { order(EndWorker{commit_, serial}); }
  void seal() override { peers_.ask(node_, SealHost{commit_}); }
  void tick() override { order(CheckHost{commit_}); }
  void close() override {
    if (!closed_.valid()) closed_ = peers_.send(node_, CloseHost{commit_});
  }

 private:
  template <class Order>
  void order(const Order& message) {
    peers_.call(node_, message, [inbox = inbox_, node = node_](const cluster::Outcome<wire::Done>& outcome) {
      if (outcome.failure) inbox(0, frame_of(wire::encode(0, HostLost{node, outcome.failure->what()})));
    });
  }

  JobHosting& hosting_;
  cluster::Peers& peers_;
  NodeId node_;
  storage::CommitId commit_;
  Inbox inbox_;
  std::future<cluster::Outcome<wire::Done>> closed_;
};

template <class Order>
void JobHosting::serve() {
  cluster_.peers().serve<Order>([this](Order order, const Answer& answer) {
    const std::lock_guard lock(mutex_);
    if constexpr (std::same_as<Order, OpenHost>)
      guests_.emplace(order.commit, std::make_shared<Guest>(node_, answer.asker(), order));
    const auto guest = guests_.find(order.commit);
    if (guest == guests_.end()) throw given_up();
    guest->second->take(std::move(order), answer);
    if constexpr (std::same_as<Order, CloseHost>) guests_.erase(guest);
  });
}

JobHosting::JobHosting(const Node& node) : node_(node), cluster_(*node.cluster) {
  serve<OpenHost>();
  serve<PinTables>();
  serve<StartWorker>();
  serve<AssignWorker>();
  serve<TellWorker>();
  serve<EndWorker>();
  serve<SealHost>();
  serve<CheckHost>();
  serve<CloseHost>();
  cluster_.peers().serve<HostReport>([this](const HostReport& report, const Answer& answer) {
    const std::lock_guard lock(mutex_);
    const auto inbox = inboxes_.find({report.commit, answer.asker()});
    if (inbox == inboxes_.end()) throw Error(ErrorCode::not_found, "that run of the job has ended");
    inbox->second(report.serial, frame_of(buffer_of(report.frame)));
    answer.send(wire::Done{});
  });
  cluster_.mirror().listen(
      [this](const cluster::ViewPtr& view, auto /*changed*/) { dismiss_orphans(*view); });
}

JobHosting::~JobHosting() {
  for (const auto& [commit, guest] : guests_) guest->clear_up();
}

std::unique_ptr<JobHost> JobHosting::reach(NodeId host, const JobEntry& job, const JobHost::Inbox& inbox) {
  return std::make_unique<RemoteHost>(*this, host, job, inbox);
}

fs::path JobHosting::folder_for(storage::CommitId commit) {
  return fmt::format("run/work/host-{:016x}", commit);
}

void JobHosting::dismiss_orphans(const cluster::View& view) {
  const std::lock_guard lock(mutex_);
  std::erase_if(guests_, [&](const auto& guest) {
    if (!guest.second->is_orphan(view)) return false;
    guest.second->dismiss();
    return true;
  });
}

}  // namespace rowmill::actors
