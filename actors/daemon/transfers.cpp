#include "actors/daemon/transfers.hpp"

#include <fmt/format.h>

#include <rowmill/text.hpp>

namespace rowmill::actors {
namespace {

using namespace std::chrono_literals;

constexpr size_t max_uploads_per_session = 64;
constexpr auto offer_patience = 5min;
constexpr auto sweep_interval = 10s;

// Several sources may name one file.
void drop_repeats(std::vector<wire::ListedFile>& files) {
  std::ranges::sort(files, {}, &wire::ListedFile::path);
  files.erase(std::ranges::unique(files, {}, &wire::ListedFile::path).begin(), files.end());
}

}  // namespace

std::filesystem::path work_folder(const wire::StoreFolder& store) { return store.run_folder() / "work"; }

Transfers::Transfers(const wire::StoreFolder& store, const NetworkConfig& network)
    : folder_(work_folder(store)), shared_(network) {
  if (!network.listen.empty()) sweeper_ = std::jthread([this](const std::stop_token& stop) { sweep(stop); });
}

void Transfers::open_session(const wire::Peer& client) {
  const std::lock_guard lock(mutex_);
  uploads_[client];
}

void Transfers::close_session(const wire::Peer& client) {
  const std::lock_guard lock(mutex_);
  const auto session = uploads_.extract(client);
  if (!session) return;
  for (auto& [token, upload] : session.mapped()) discard(std::move(upload.files));
  for (auto& [token, offer] : offers_) {
    if (offer.client == client) discard(std::move(offer.files));
  }
  std::erase_if(offers_, [](const auto& offer) { return !offer.second.files; });
}

void Transfers::begin(const wire::Peer& client, const wire::BeginUpload& request) {
  const auto files = std::make_shared<FileSet>(folder_, request.list);
  const std::lock_guard lock(mutex_);
  const auto session = uploads_.find(client);
  if (session == uploads_.end())
    throw Error(ErrorCode::invalid, "an upload needs a session over TCP; send hello first");
  if (session->second.size() == max_uploads_per_session)
    throw Error(ErrorCode::invalid, fmt::format("a session has at most {} uploads", max_uploads_per_session));
  if (request.token == 0 ||
      !session->second.emplace(request.token, Claim{files, true, request.streams_output}).second)
    throw Error(ErrorCode::invalid, "each upload needs a new token");
}

void Transfers::write(const wire::Peer& client, const wire::Upload& request) {
  std::unique_lock lock(mutex_);
  if (!uploads_.contains(client) || !uploads_[client].contains(request.token)) fail_lost();
  const std::shared_ptr<FileSet> files = uploads_[client][request.token].files;
  lock.unlock();
  files->write(request.parts, request.piece);
}

Transfers::Claim Transfers::claim(const wire::Peer& client, uint64_t token, const std::string& directory,
                                  const std::vector<std::string>& sources) {
  Claim claim;
  if (const std::lock_guard lock(mutex_); uploads_.contains(client)) {
    if (auto upload = uploads_[client].extract(token)) claim = std::move(upload.mapped());
  }
  if (!claim.files) {
    wire::FileList list{.directory = directory};
    without_upload(token, [&] {
      for (const std::string& source : sources) shared_.add(source, list);
    });
    drop_repeats(list.files);
    claim.files = std::make_shared<FileSet>(folder_, std::move(list));
  }
  for (const std::string& source : sources) {
    if (!claim.files->list().sources.contains(source))
      throw Error(ErrorCode::denied, escape(source) + " is not among the sources of the upload");
  }
  claim.files->seal(shared_);
  return claim;
}

void Transfers::offer(const std::optional<wire::Peer>& client, uint64_t token,
                      std::shared_ptr<FileSet> files) {
  const std::lock_guard lock(mutex_);
  discard(std::move(offers_[token].files));
  offers_[token] = {std::move(files), client && uploads_.contains(*client) ? client : std::nullopt,
                    Clock::now()};
}

std::shared_ptr<FileSet> Transfers::find_offer(uint64_t token) {
  const std::lock_guard lock(mutex_);
  const auto offer = offers_.find(token);
  if (offer == offers_.end()) return nullptr;
  offer->second.read_at = Clock::now();
  return offer->second.files;
}

void Transfers::end(const wire::Peer& client, uint64_t token) {
  const std::lock_guard lock(mutex_);
  if (auto offer = offers_.extract(token)) discard(std::move(offer.mapped().files));
  if (!uploads_.contains(client)) return;
  if (auto upload = uploads_[client].extract(token)) discard(std::move(upload.mapped().files));
}

void Transfers::fail_lost() {
  throw Error(ErrorCode::conflict,
              fmt::format("{}, since its node or its connection was lost", wire::lost_transfer));
}

void Transfers::without_upload(uint64_t token, const std::function<void()>& work) {
  token == 0 ? work() : with_context(wire::lost_transfer, work);
}

void Transfers::discard(std::shared_ptr<FileSet> files) {
  discarded_.push_back(std::move(files));
  has_discarded_.notify_one();
}

// Removing many files takes a while, so it is done here and without the lock.
void Transfers::sweep(const std::stop_token& stop) {
  while (!stop.stop_requested()) {
    std::vector<std::shared_ptr<FileSet>> doomed;
    std::unique_lock lock(mutex_);
    has_discarded_.wait_for(lock, stop, sweep_interval, [this] { return !discarded_.empty(); });
    doomed.swap(discarded_);
    for (auto& [token, offer] : offers_) {
      if (!offer.client && Clock::now() > offer.read_at + offer_patience)
        doomed.push_back(std::move(offer.files));
    }
    std::erase_if(offers_, [](const auto& offer) { return !offer.second.files; });
  }
}

}  // namespace rowmill::actors
