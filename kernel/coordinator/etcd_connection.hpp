#pragma once

#include <chrono>
#include <functional>
#include <memory>
#include <stop_token>
#include <string>

#include "kernel/coordinator/etcd_settings.hpp"

namespace rowmill {

// HTTP to etcd's members, kept open between requests. One thread at a time may call. The first one loads
// libcurl, whose thirty libraries would add milliseconds to every start on one machine.
class EtcdConnection {
 public:
  struct Request {
    std::string url;
    std::string body;
    std::string token;                     // empty: none
    std::chrono::milliseconds patience{};  // with silence
    // If set, it is called with what has arrived, and takes out what it uses. It is also called now and then
    // during silence. It returns whether to go on.
    std::function<bool(std::string&)> stream;
    std::stop_token stop;
  };

  struct Response {
    std::string failure;    // why it is not whole; empty if it is
    bool was_sent = false;  // the member may have got the request
    std::string body;
  };

  EtcdConnection(const EtcdSettings& settings, std::stop_token closed);
  ~EtcdConnection();

  // Sends it once at most. A member that has no leader refuses it.
  Response post(const Request& request);

 private:
  struct Handles;
  std::unique_ptr<Handles> handles_;
  std::stop_token closed_;
};

}  // namespace rowmill
