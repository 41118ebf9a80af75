// Tables whose cells lie in awkward ways.
#include <fmt/format.h>

#include <algorithm>
#include <random>

#include "bench/store/bench.hpp"

namespace rowmill::bench {
namespace {

constexpr uint64_t cells_per_write = 1000;
constexpr int gets = 1000;

// Cells are numbered in the table's order, and each holds its number.
struct Shape {
  uint64_t cells = 0;
  uint64_t cells_per_row = 1;
  uint64_t qualifiers = 1;
  uint64_t cells_per_region = cells;

  static Shape named(std::string_view name, uint64_t cells) {
    if (name == "wide-row") return {.cells = cells, .cells_per_row = cells, .qualifiers = cells};
    if (name == "many-qualifiers") return {.cells = cells, .qualifiers = std::max<uint64_t>(1, cells / 10)};
    if (name == "many-regions") return {.cells = cells, .cells_per_region = 1000};
    throw Error(ErrorCode::invalid, fmt::format("no shape is named {}", name));
  }

  std::string row(uint64_t cell) const { return fmt::format("r{:09}", cell / cells_per_row); }
  std::string qualifier(uint64_t cell) const { return fmt::format("q{:09}", cell % qualifiers); }
  Mutation put(uint64_t cell) const {
    return {.family = family, .qualifier = qualifier(cell), .value = std::to_string(cell)};
  }
};

void create(client::Table& table, const Shape& shape) {
  std::vector<std::string> splits;
  for (uint64_t cell = shape.cells_per_region; cell < shape.cells; cell += shape.cells_per_region) {
    splits.push_back(shape.row(cell));
  }
  table.create({{{.name = family}}}, splits);
}

// Puts every `step`th cell.
void write(client::Table& table, const Shape& shape, uint64_t step) {
  const uint64_t cells_per_part = std::min(shape.cells_per_row, cells_per_write);
  client::BufferedWriter writer(table);
  for (uint64_t cell = 0; cell < shape.cells;) {
    RowMutations part{shape.row(cell)};
    for (; cell < shape.cells && part.mutations.size() < cells_per_part; cell += step) {
      part.mutations.push_back(shape.put(cell));
    }
    writer.write(std::move(part));
  }
  writer.flush();
}

void get(client::Table& table, const Shape& shape, uint64_t cell) {
  const auto found = table.get(shape.row(cell), {.columns = {{family, shape.qualifier(cell)}}});
  expect(found.size() == 1 && found[0].value == std::to_string(cell), "a get missed its cell");
}

void scan(client::Table& table, const Shape& shape) {
  uint64_t cell = 0;
  client::Scanner scanner = table.scan();
  while (const std::optional<Batch> page = scanner.next_page()) {
    for (uint32_t index = 0; index < page->rows; ++index) {
      expect(page_cell(*page, index).value == std::to_string(cell++), "a scan returned the wrong cell");
    }
  }
  expect(cell == shape.cells, "a scan returned the wrong number of cells");
}

}  // namespace

void run_shape(std::string_view name, const Options& options) {
  const Shape shape = Shape::named(name, options.size);
  client::Client client(options.store);
  client::Table table = client.table(table_name);
  std::mt19937_64 random(options.seed);
  const auto get_some = [&] {
    for (int turn = 0; turn < gets; ++turn) get(table, shape, random() % shape.cells);
  };
  report("Create", seconds_of([&] { create(table, shape); }));
  report("Write", seconds_of([&] { write(table, shape, 1); }));
  report("Flush", seconds_of([&] { table.flush(); }));
  report("Get", seconds_of(get_some) / gets);
  report("Scan", seconds_of([&] { scan(table, shape); }));
  // So that every region has something to merge.
  write(table, shape, 100);
  table.flush();
  report("Compact", seconds_of([&] { table.compact(); }));
  scan(table, shape);
}

void run_first_get(std::string_view name, const Options& options) {
  const Shape shape = Shape::named(name, options.size);
  client::Client client(options.store);
  client::Table table = client.table(table_name);
  report("Get", seconds_of([&] { get(table, shape, shape.cells - 1); }));
}

}  // namespace rowmill::bench
