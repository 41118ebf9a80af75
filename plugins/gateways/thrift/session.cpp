#include "plugins/gateways/thrift/session.hpp"

#include <fmt/format.h>
#include <netdb.h>

#include <algorithm>
#include <array>

#include "plugins/gateways/thrift/refusal.hpp"

namespace rowmill::thrift {
namespace {

// With the gets in flight, within the daemon's limit for one link.
constexpr size_t max_scanners_per_connection = 200;
// HBase forgets a scanner after so long, and some programs count on that and never close theirs.
constexpr std::chrono::seconds abandoned_after{60};

// No two connections share a number, so a scanner that is used on the wrong one is refused.
int32_t new_scanner_number() {
  static std::atomic<uint32_t> last = 0;
  return static_cast<int32_t>(++last & INT32_MAX);
}

}  // namespace

Session::Session(Gateway& gateway, int socket) : gateway_(gateway), socket_(socket) {
  const std::lock_guard lock(gateway_.sessions().mutex);
  gateway_.sessions().all.insert(this);
}

Session::~Session() {
  {
    const std::lock_guard lock(gateway_.sessions().mutex);
    gateway_.sessions().all.erase(this);
  }
  close_scanners();
  rest();
}

ServerAddress Session::server_address() const {
  sockaddr_storage storage{};
  auto* address = reinterpret_cast<sockaddr*>(&storage);
  socklen_t size = sizeof storage;
  std::array<char, NI_MAXHOST> host{};
  std::array<char, NI_MAXSERV> port{};
  if (::getsockname(socket_, address, &size) != 0 ||
      ::getnameinfo(address, size, host.data(), host.size(), port.data(), port.size(),
                    NI_NUMERICHOST | NI_NUMERICSERV) != 0) {
    throw Error::from_errno("cannot tell the gateway's address");
  }
  return {host.data(), std::stoi(port.data())};
}

client::Connection& Session::link() {
  {
    const std::lock_guard lock(mutex_);
    is_busy_ = true;
  }
  if (!link_) link_ = gateway_.borrow_link();
  return *link_;
}

void Session::rest() {
  const std::lock_guard lock(mutex_);
  is_busy_ = false;
  tidy();
}

void Session::tidy() {
  if (is_busy_) return;
  std::erase_if(scanners_, [](const auto& entry) { return entry.second.has_expired(); });
  const auto is_open = [](const auto& entry) { return entry.second.reader != nullptr; };
  if (link_ && std::ranges::none_of(scanners_, is_open)) gateway_.return_link(std::move(link_));
}

Rows Session::get(const std::string& table, std::vector<Lookup> lookups) {
  return look_up(link(), table, std::move(lookups), gateway_.limits().message_bytes);
}

Rows Session::scan_once(wire::Scan scan, ScanShape shape, int32_t count) {
  scan.limit = std::min<uint64_t>(scan.limit.value_or(UINT64_MAX), static_cast<uint64_t>(std::max(count, 0)));
  RowReader reader(link(), link().call(scan));
  // Java's client resumes a reversed scan at its last row, and would take that row alone for the end.
  return read(reader, shape, count, scan.scan.reversed ? 2 : 1);
}

int32_t Session::open_scanner(const wire::Scan& scan, ScanShape shape) {
  Quota::Share share = make_room_for_scanner();
  auto reader = std::make_unique<RowReader>(link(), link().call(scan));
  const int32_t number = new_scanner_number();
  const std::lock_guard lock(mutex_);
  scanners_[number] = {shape, Clock::now(), std::move(share), std::move(reader)};
  return number;
}

ScanShape Session::shape_of(int32_t scanner) {
  const std::lock_guard lock(mutex_);
  return scanner_at(scanner).shape;
}

Rows Session::next_rows(int32_t scanner, int32_t count) {
  std::unique_lock lock(mutex_);
  Scanner& open = scanner_at(scanner);
  if (!open.reader) return {};
  is_busy_ = true;
  open.idle_since = Clock::time_point::max();
  lock.unlock();
  try {
    Rows rows = read(*open.reader, open.shape, count, 1);
    const bool has_ended = open.reader->peek() == nullptr;
    lock.lock();
    if (has_ended) {
      open = {open.shape};
    } else {
      open.idle_since = Clock::now();
    }
    return rows;
  } catch (...) {
    // To go on would skip the rows of this reply.
    close_scanner(scanner);
    throw;
  }
}

void Session::close_scanner(int32_t scanner) {
  const std::lock_guard lock(mutex_);
  scanners_.erase(scanner);
}

void Session::close_scanners() {
  const std::lock_guard lock(mutex_);
  scanners_.clear();
}

Session::Scanner& Session::scanner_at(int32_t scanner) {
  const auto found = scanners_.find(scanner);
  if (found != scanners_.end() && !found->second.has_expired()) return found->second;
  throw Refusal(Thrown::bad_argument,
                fmt::format("this connection has no scanner {}; it was closed, or has failed, or belongs to "
                            "another connection, or was idle for a minute when too many were open",
                            scanner));
}

Session::Scanner* Session::idlest_scanner() {
  const auto idlest =
      std::ranges::min_element(scanners_, {}, [](const auto& entry) { return entry.second.idle_since; });
  return idlest == scanners_.end() ? nullptr : &idlest->second;
}

Quota::Share Session::take_abandoned_share() {
  const std::lock_guard all_stay(gateway_.sessions().mutex);
  const Clock::time_point abandoned_before = Clock::now() - abandoned_after;
  Clock::time_point earliest = abandoned_before;
  Session* owner = nullptr;
  for (Session* session : gateway_.sessions().all) {
    const std::lock_guard lock(session->mutex_);
    const Scanner* idlest = session->idlest_scanner();
    if (idlest == nullptr || idlest->idle_since >= earliest) continue;
    earliest = idlest->idle_since;
    owner = session;
  }
  if (owner == nullptr) return nullptr;
  const std::lock_guard lock(owner->mutex_);
  Scanner* idlest = owner->idlest_scanner();
  if (idlest == nullptr || idlest->idle_since >= abandoned_before) return nullptr;  // used meanwhile
  idlest->idle_since = Clock::time_point::max();
  Quota::Share share = std::move(idlest->share);
  owner->tidy();
  return share;
}

Quota::Share Session::make_room_for_scanner() {
  std::unique_lock lock(mutex_);
  const auto is_full = [&] { return scanners_.size() >= max_scanners_per_connection; };
  if (is_full()) std::erase_if(scanners_, [](const auto& entry) { return !entry.second.share; });
  if (is_full()) {
    std::erase_if(scanners_, [before = Clock::now() - abandoned_after](const auto& entry) {
      return entry.second.idle_since < before;
    });
  }
  if (!is_full()) {
    lock.unlock();
    if (Quota::Share share = gateway_.scanners().take()) return share;
    if (Quota::Share share = take_abandoned_share()) return share;
  }
  throw Error(ErrorCode::unavailable,
              fmt::format("too many scanners are open: a connection may have {}, and all together {} "
                          "(thrift-max-scanners); close some",
                          max_scanners_per_connection, gateway_.limits().scanners));
}

// Whatever the rows before it, a row of half a message fits.
Rows Session::read(RowReader& reader, ScanShape shape, int32_t count, size_t least) const {
  const size_t most_bytes = gateway_.limits().message_bytes - envelope_bytes;
  const size_t most_cells =
      shape.cells_per_result > 0 ? static_cast<size_t>(shape.cells_per_result) : SIZE_MAX;
  Rows rows;
  while (std::ssize(rows.rows) < count && (rows.bytes < most_bytes / 2 || rows.rows.size() < least) &&
         reader.peek() != nullptr) {
    reader.take(rows, most_bytes, most_cells);
  }
  return rows;
}

}  // namespace rowmill::thrift
