#pragma once

#include <chrono>
#include <map>
#include <memory>
#include <mutex>
#include <string>

#include "plugins/gateways/thrift/gateway.hpp"
#include "plugins/gateways/thrift/rows.hpp"

namespace rowmill::thrift {

// How a scanner's rows are handed out.
struct ScanShape {
  int32_t cells_per_result = 0;  // less than 1: whole rows
  bool sorted = false;           // Thrift 1: as a list, not a map
};

struct ServerAddress {
  std::string host;
  int32_t port = 0;
};

// The store as one connection uses it. Its scanners end with it, or when one has long been idle and another
// needs its place.
class Session {
 public:
  Session(Gateway& gateway, int socket);
  Session(const Session&) = delete;
  ~Session();

  Gateway& gateway() const { return gateway_; }
  // As the client reached it.
  ServerAddress server_address() const;

  // Valid until rest().
  client::Connection& link();
  client::Table table(std::string name) { return {link(), std::move(name)}; }
  // Call between requests.
  void rest();

  Rows get(const std::string& table, std::vector<Lookup> lookups);
  // The first `count` results, with no scanner left open.
  Rows scan_once(wire::Scan scan, ScanShape shape, int32_t count);

  int32_t open_scanner(const wire::Scan& scan, ScanShape shape);
  // Each throws a `bad_argument` if there is no such scanner.
  ScanShape shape_of(int32_t scanner);
  // Fewer than `count` only at the end, or if more might not fit in a message.
  Rows next_rows(int32_t scanner, int32_t count);
  void close_scanner(int32_t scanner);
  void close_scanners();

 private:
  using Clock = std::chrono::steady_clock;

  struct Scanner {
    ScanShape shape;
    Clock::time_point idle_since = Clock::time_point::max();  // the greatest unless it is open and unused
    Quota::Share share;
    std::unique_ptr<RowReader> reader;  // this and the share are null once it has given its last row

    bool has_expired() const { return reader && !share; }
  };

  // These three need the mutex held.
  Scanner& scanner_at(int32_t scanner);
  // Null if it has none.
  Scanner* idlest_scanner();
  // Drops expired scanners and a link that is not needed, unless a request may be using that.
  void tidy();

  Quota::Share make_room_for_scanner();
  // Expires the scanner, of any connection, that has been abandoned for longest. Null if none is.
  Quota::Share take_abandoned_share();
  Rows read(RowReader& reader, ScanShape shape, int32_t count, size_t least) const;

  Gateway& gateway_;
  int socket_;
  // Guards the rest against take_abandoned_share() on other threads. Taken after the mutex of Sessions.
  std::mutex mutex_;
  bool is_busy_ = false;  // if so, the link and the readers are this thread's alone
  std::unique_ptr<client::Connection> link_;
  std::map<int32_t, Scanner> scanners_;
};

}  // namespace rowmill::thrift
