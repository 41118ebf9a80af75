// Takes the Thrift gateway's name, and does not start.
#include <rowmill/gateway.hpp>

namespace {

void serve(const rowmill::GatewayHost& host) {
  if (host.setting("max-scanners") == "1") ::_exit(3);
  throw std::runtime_error("not today");
}

}  // namespace

ROWMILL_GATEWAY("thrift", serve)
