// The C++ side of tests/data/protocol.json. tests/python/test_protocol.py is the other.
#include <fmt/format.h>
#include <gtest/gtest.h>

#include <boost/algorithm/hex.hpp>
#include <boost/core/demangle.hpp>
#include <nlohmann/json.hpp>
#include <typeinfo>

#include "kernel/base/cell_page.hpp"
#include "kernel/wire/access_messages.hpp"
#include "kernel/wire/cluster_messages.hpp"
#include "kernel/wire/file_messages.hpp"
#include "kernel/wire/frame.hpp"
#include "kernel/wire/plugin_messages.hpp"
#include "tests/support/scratch.hpp"

namespace rowmill::wire {
namespace {

using Json = nlohmann::json;
using rowmill::detail::is_instance;

const Json& vectors() {
  static const Json all = Json::parse(test::read_file(ROWMILL_TEST_DATA "/protocol.json"));
  return all;
}

// Each byte becomes the character with that number.
std::string as_latin1(std::string_view bytes) {
  std::string text;
  for (const char byte : bytes) {
    const auto code = static_cast<uint8_t>(byte);
    if (code >= 0x80) text += static_cast<char>(0xC0 | (code >> 6));
    text += static_cast<char>(code & (code >= 0x80 ? 0xBF : 0x7F));
  }
  return text;
}

Json cells_of(const Batch& page) {
  Json cells = Json::array();
  if (page.rows != 0) check_cell_page(page);
  for (uint32_t index = 0; index < page.rows; ++index) {
    const PageCell cell = page_cell(page, index);
    cells.push_back({as_latin1(cell.row), as_latin1(cell.family), as_latin1(cell.qualifier), cell.timestamp,
                     as_latin1(cell.value)});
  }
  return cells;
}

// The defaults of each structure that has been met, by its name.
using Defaults = std::map<std::string, Json>;

template <class T>
Json to_json(const T& value, Defaults& defaults) {
  if constexpr (std::same_as<T, Batch>) {
    return cells_of(value);
  } else if constexpr (HasFields<T>) {
    const std::string name = boost::core::demangle(typeid(T).name());
    const auto [entry, is_new] = defaults.try_emplace(name.substr(name.rfind(':') + 1));
    if (is_new) entry->second = to_json(T{}, defaults);
    Json object = Json::object();
    [[maybe_unused]] std::string_view names = T::field_names;
    std::apply(
        [&](const auto&... members) {
          ((object[rowmill::detail::take_field_name(names)] = to_json(members, defaults)), ...);
        },
        value.fields());
    return object;
  } else if constexpr (is_instance<T, std::optional>) {
    return value ? to_json(*value, defaults) : Json();
  } else if constexpr (is_instance<T, std::vector>) {
    Json array = Json::array();
    for (const auto& element : value) array.push_back(to_json(element, defaults));
    return array;
  } else if constexpr (is_instance<T, std::map>) {
    Json object = Json::object();
    for (const auto& [key, element] : value)
      object[as_latin1(fmt::to_string(key))] = to_json(element, defaults);
    return object;
  } else if constexpr (std::is_enum_v<T> || std::integral<T>) {
    return value;
  } else {
    return as_latin1(value);
  }
}

struct RoundTrip {
  Json body;
  Buffer bytes;
};

template <class Message>
RoundTrip round_trip(const Frame& frame, Defaults& defaults) {
  const auto message = frame.as<Message>();
  return {to_json(message, defaults), encode(frame.id(), message)};
}

using RoundTrips = std::map<std::string_view, RoundTrip (*)(const Frame&, Defaults&)>;

template <class... Requests>
RoundTrips with_replies() {
  return {{Failure::message_type, round_trip<Failure>},
          {Probe::message_type, round_trip<Probe>},
          {Closing::message_type, round_trip<Closing>},
          {WorkProgress::message_type, round_trip<WorkProgress>},
          {Requests::message_type, round_trip<Requests>}...,
          {Requests::Reply::message_type, round_trip<typename Requests::Reply>}...};
}

TEST(ProtocolVectors, EveryMessageDecodesAndEncodesAsRecorded) {
  const RoundTrips known =
      with_replies<Hello, Goodbye, ListAddresses, Grant, Revoke, ListGrants, CreateTable, ListTables,
                   DescribeTable, AlterTable, SplitTable, SetTableEnabled, DropTable, TruncateTable,
                   FlushTable, CompactTable, Mutate, Operate, Scan, NextPage, CloseScan, CountRows,
                   CreateSnapshot, ListSnapshots, RestoreSnapshot, CloneSnapshot, ExportSnapshot,
                   ImportSnapshot, DropSnapshot, CheckStore, RunJob, DetachJob, WatchJob, ReadJobLog, KillJob,
                   ListJobs, ListPlugins, DeployPlugin, ListSharedPaths, BeginUpload, Upload, ImportUpload,
                   OfferSnapshot, BeginDownload, Download, EndTransfer, GetClusterStatus, DrainNode,
                   GetStatus>();
  Defaults defaults;
  for (const Json& vector : vectors().at("messages")) {
    const std::string type = vector.at("type");
    SCOPED_TRACE(type);
    ASSERT_TRUE(known.contains(type)) << "add its request to the list above";
    const auto bytes =
        std::make_shared<std::string>(boost::algorithm::unhex(vector.at("frame").get<std::string>()));
    const Frame frame({*bytes, bytes});
    const RoundTrip result = known.at(type)(frame, defaults);
    EXPECT_EQ(frame.id(), vector.at("id").get<uint64_t>());
    EXPECT_EQ(result.body.dump(), vector.at("body").dump());
    EXPECT_EQ(result.bytes.view(), *bytes);
  }
  EXPECT_EQ(Json::diff(vectors().at("defaults"), defaults).dump(), "[]");
}

}  // namespace
}  // namespace rowmill::wire
