// Random work for a store, beside a naive model of what it should then hold.
#pragma once

#include <map>
#include <memory>
#include <mutex>
#include <optional>
#include <random>
#include <set>
#include <string>
#include <tuple>
#include <vector>

#include "tests/storage/harness.hpp"

namespace rowmill::test {

class TableModel {
 public:
  explicit TableModel(Schema schema) : schema_(std::move(schema)) {}

  const Schema& schema() const { return schema_; }
  void mutate(const std::string& row, const Mutation& mutation, int64_t now);
  RowResult operate(const RowOperation& operation, int64_t now);
  void clear() { columns_.clear(); }
  void change_schema(const Schema& next, int64_t now);
  Rows read(int64_t now) const;

 private:
  using Column = std::tuple<std::string, std::string, std::string>;  // row, family, qualifier
  using Versions = std::map<int64_t, std::string, std::greater<>>;

  Versions visible(const Column& column, int64_t now) const;

  Schema schema_;
  std::set<std::string> dropped_families_;
  std::map<Column, Versions> columns_;
};

struct Request {
  RequestId id;
  std::vector<RowOperation> operations;
  std::vector<RowResult> results;
};

// What a store may hold if it ends now.
struct Expectation {
  TableModel acknowledged;
  std::optional<TableModel> pending;  // if the work under way takes effect
  std::optional<Request> request;     // that work, if it is a write
  std::optional<CommitId> decided;    // a commit that `acknowledged` holds, attached or not
};

class Workload {
 public:
  // Small enough for flushes, compactions and new log files to come by themselves.
  static storage::StoreOptions options() { return {.memtable_bytes = 6000}; }
  static Schema first_schema();

  // `observe` hears of each new expectation.
  explicit Workload(FakeEnvironment& disk, std::function<void(const Expectation&)> observe = {});

  // Does one thing, and throws if the store then differs from the model.
  void step(uint64_t seed);

  // Sends each part of the table its share of a request, as a daemon does.
  static std::vector<RowResult> send(const Harness& table, const Request& request);

 private:
  uint64_t pick(uint64_t choices) { return random_() % choices; }
  std::string any_row() { return std::string(1, static_cast<char>('a' + pick(8))); }
  std::string any_family() { return model_.schema().families[pick(model_.schema().families.size())].name; }
  int64_t any_timestamp();
  Mutation any_put();
  Mutation any_mutation();
  RowOperation any_operation();
  void expect(const Expectation& expectation) const;

  void write();
  void retry();
  void commit();
  void split();
  void change_schema();

  std::function<void(const Expectation&)> observe_;
  std::mt19937_64 random_;
  TableModel model_;
  Harness table_;
  std::vector<Request> requests_;
  CommitId commits_ = 0;
};

}  // namespace rowmill::test
