// The input is a frame. It is decoded, encoded again, and put through the checks that its receiver makes.
#include <tuple>

#include "kernel/base/cell_page.hpp"
#include "kernel/wire/frame.hpp"
#include "kernel/wire/messages.hpp"
#include "tests/fuzz/targets/target.hpp"

namespace rowmill::fuzz {
namespace {

using namespace wire;

const Schema& schema() {
  static const Schema one{{{"f", 3, 1, 60, {{"n", Type{}}}}, {.name = "g"}}};
  return one;
}

// One of each message that has more than names and numbers in it.
const auto& examples() {
  static const auto messages = [] {
    const ScanSpec scan{{"a", "z"}, {{"f", "q"}, {"g"}}, {"KeyOnlyFilter()"}};
    const std::vector<Mutation> mutations{{CellKind::put, "f", "q", 5, "v"}, {CellKind::delete_family, "g"}};
    const RowOperation operation{
        "a", Condition{"f", "q"}, mutations, {{UpdateKind::increment, "f", "c", -1}}};
    CellPageBuilder page;
    page.add({"a", "f", "q", 5, "one"});
    page.add({"", "g", "", 6, "two"});
    return std::tuple(
        Hello{7}, CreateTable{"space:t", schema(), {"m"}},
        AlterTable{"t", {{"g"}, {{"f", 2, 0, 0, {{"n", std::nullopt}}}}}}, Mutate{"t", {{"a", mutations}}, 3},
        Operate{"t", {operation}}, Scan{"t", scan, 10, {"b"}},
        RunJob{.job = "j", .inputs = {{"table", "t"}}, .parameters = {{"k", "v"}}, .scan = scan},
        Page{std::move(page).finish(), 1});
  }();
  return messages;
}

void check(const auto& /*message*/) {}
void check(const AlterTable& request) { request.change.applied_to(schema()); }
void check(const Scan& request) { check_scan(request.scan, schema()); }

void check(const CreateTable& request) {
  check_table_name(request.table);
  check_schema(request.schema);
}

void check(const Mutate& request) {
  for (const RowMutations& row : request.rows) check_mutations(row, schema());
}

void check(const Operate& request) {
  for (const RowOperation& operation : request.operations) check_operation(operation, schema());
}

void check(const Page& page) {
  check_cell_page(page.cells);
  CellPageBuilder copy;
  for (uint32_t cell = 0; cell < page.cells.rows; ++cell) copy.add(page_cell(page.cells, cell));
}

template <class Message>
bool read_as(const Frame& frame, const Message& /*example*/) {
  if (!frame.is<Message>()) return false;
  const auto message = frame.as<Message>();
  const Buffer once = encode(frame.id(), message);
  const Frame again({once.view()});
  expect(encode(again.id(), again.as<Message>()).view() == once.view(),
         "a message changes as it is passed on");
  check(message);
  return true;
}

std::vector<std::string> seeds() {
  return std::apply([](const auto&... each) { return std::vector{std::string(encode(1, each).view())...}; },
                    examples());
}

void read(std::string_view input) {
  const Frame frame({input});
  if (!std::apply([&](const auto&... each) { return (read_as(frame, each) || ...); }, examples())) {
    throw Error(ErrorCode::invalid, "the message is of another type");
  }
}

}  // namespace

const Target wire_target{"wire", seeds, read};

}  // namespace rowmill::fuzz
