#include "plugins/gateways/thrift/session.hpp"

#include <fmt/format.h>
#include <netdb.h>

#include <algorithm>
#include <array>

#include "plugins/gateways/thrift/refusal.hpp"

namespace rowmill::thrift {
namespace {

using Clock = std::chrono::steady_clock;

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

Session::~Session() {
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
  if (!link_) link_ = gateway_.borrow_link();
  return *link_;
}

void Session::rest() {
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
  Scanner scanner{shape, Clock::now(), make_room_for_scanner()};
  scanner.reader = std::make_unique<RowReader>(link(), link().call(scan));
  const int32_t number = new_scanner_number();
  scanners_[number] = std::move(scanner);
  return number;
}

Rows Session::next_rows(int32_t scanner, int32_t count) {
  Scanner& open = scanner_at(scanner);
  open.last_use = Clock::now();
  if (!open.reader) return {};
  try {
    Rows rows = read(*open.reader, open.shape, count, 1);
    if (open.reader->peek() == nullptr) open = {open.shape, open.last_use};
    return rows;
  } catch (...) {
    // To go on would skip the rows of this reply.
    close_scanner(scanner);
    throw;
  }
}

Session::Scanner& Session::scanner_at(int32_t scanner) {
  if (const auto found = scanners_.find(scanner); found != scanners_.end()) return found->second;
  throw Refusal(Thrown::bad_argument,
                fmt::format("this connection has no scanner {}; it was closed, or has failed, or belongs to "
                            "another connection",
                            scanner));
}

Quota::Share Session::make_room_for_scanner() {
  const auto take = [&] {
    return scanners_.size() < max_scanners_per_connection ? gateway_.scanners().take() : nullptr;
  };
  if (Quota::Share share = take()) return share;
  std::erase_if(scanners_, [now = Clock::now()](const auto& entry) {
    return !entry.second.reader || now - entry.second.last_use > abandoned_after;
  });
  if (Quota::Share share = take()) return share;
  throw Error(ErrorCode::unavailable,
              fmt::format("too many scanners are open: a connection may have {}, and all together {} "
                          "(thrift-max-scanners); close some",
                          max_scanners_per_connection, gateway_.limits().scanners));
}

// Whatever the rows before it, a row of half a message fits.
Rows Session::read(RowReader& reader, ScanShape shape, int32_t count, size_t least) const {
  constexpr size_t envelope_bytes = 100;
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
