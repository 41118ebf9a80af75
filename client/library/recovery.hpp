// What becomes of a request whose daemon goes away before it answers.
#pragma once

#include <rowmill/buffer.hpp>

#include <concepts>
#include <cstdint>

#include "kernel/wire/access_messages.hpp"
#include "kernel/wire/cluster_messages.hpp"
#include "kernel/wire/file_messages.hpp"
#include "kernel/wire/frame.hpp"
#include "kernel/wire/messages.hpp"

namespace rowmill::client {

enum class Recovery : uint8_t {
  write,    // sent again as a retry, which applies once
  repeat,   // sent again as it was: it changes no data
  change,   // fails as `uncertain`
  job,      // sent again to a cluster, which runs it once; elsewhere it fails as `uncertain`
  detach,   // sent again to a cluster; elsewhere its job has ended with the daemon
  session,  // fails as `unavailable`: it means nothing to another daemon
};

template <class Request, class... Listed>
concept OneOf = (std::same_as<Request, Listed> || ...);

template <class Request>
constexpr Recovery recovery_of() {
  using namespace wire;
  if (OneOf<Request, Mutate, Operate>) return Recovery::write;
  if (OneOf<Request, Scan, CountRows, DescribeTable, ListTables, ListSnapshots, ListJobs, WatchJob,
            ReadJobLog, ListPlugins, GetStatus, GetClusterStatus, DrainNode, Grant, ListGrants,
            ListSharedPaths, BeginUpload, Upload, OfferSnapshot, BeginDownload, Download>) {
    return Recovery::repeat;
  }
  if (OneOf<Request, RunJob>) return Recovery::job;
  if (OneOf<Request, DetachJob>) return Recovery::detach;
  if (OneOf<Request, Hello, Goodbye, ListAddresses, NextPage, CloseScan, EndTransfer>)
    return Recovery::session;
  return Recovery::change;
}

constexpr bool is_sent_again(Recovery recovery) { return recovery <= Recovery::repeat; }

// A Mutate or an Operate, marked as a retry of itself.
Buffer as_retry(const wire::Frame& write);

// The error of a request that is given up. Without a reason, it says where the daemon's log is.
Error daemon_lost(Recovery recovery, std::string_view reason = {});

// The daemon's answer as an Error. One that is `uncertain` says so.
Error to_error(const wire::Failure& failure);

}  // namespace rowmill::client
