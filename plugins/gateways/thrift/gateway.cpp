#include "plugins/gateways/thrift/gateway.hpp"

#include <fmt/format.h>

#include "kernel/base/checksum.hpp"
#include "kernel/base/random.hpp"

namespace rowmill::thrift {
namespace {

constexpr size_t most_spare_links = 64;
constexpr size_t most_declared_namespaces = 10'000;

}  // namespace

std::string Gateway::cluster_id() const {
  return fmt::format("rowmill-{:016x}", checksum(folder_.path().string()));
}

std::unique_ptr<client::Connection> Gateway::borrow_link() {
  if (const std::lock_guard lock(mutex_); !spare_links_.empty()) {
    auto link = std::move(spare_links_.back());
    spare_links_.pop_back();
    return link;
  }
  auto link = std::make_unique<client::Connection>(folder_.endpoint());
  link->call(wire::Hello{random_id()});
  return link;
}

void Gateway::return_link(std::unique_ptr<client::Connection> link) {
  const std::lock_guard lock(mutex_);
  if (spare_links_.size() < most_spare_links) spare_links_.push_back(std::move(link));
}

std::set<std::string> Gateway::declared_namespaces() {
  const std::lock_guard lock(mutex_);
  return namespaces_;
}

void Gateway::declare_namespace(const std::string& name, bool exists) {
  const std::lock_guard lock(mutex_);
  namespaces_.erase(name);
  if (!exists) return;
  if (namespaces_.size() >= most_declared_namespaces)
    throw Error(ErrorCode::invalid, fmt::format("there are at most {} namespaces", most_declared_namespaces));
  namespaces_.insert(name);
}

}  // namespace rowmill::thrift
