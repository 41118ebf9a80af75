#pragma once

#include <rowmill/field_names.hpp>
#include <rowmill/tester/test_instance.hpp>

#include <optional>
#include <string>
#include <vector>

namespace rowmill::detail {

// A row or a record, as map gets it.
struct InputRecord {
  std::string key;
  std::string place;  // in words
  std::vector<std::optional<std::string>> slots;
};

// Reads one input of a test case as the job has declared.
class TestInput {
 public:
  TestInput(const TestCase& test, uint32_t input, const std::vector<TestDeclaration>& declarations)
      : test_(test), input_(input), place_(test.inputs[input]) {
    for (const TestDeclaration& said : declarations) {
      const bool takes_slot = said.kind == ROWMILL_READS_COLUMN || said.kind == ROWMILL_READS_FIELD ||
                              said.kind == ROWMILL_READS_CELLS;
      if (takes_slot) slots_.push_back(said.is_about(input) ? &said : nullptr);
      if (said.is_about(input)) heed(said);
    }
    if (!scan_.columns.empty()) scan_.columns.insert(scan_.columns.end(), columns_.begin(), columns_.end());
  }

  std::vector<InputRecord> read() const { return place_.is_table() ? read_rows() : read_records(); }

 private:
  void heed(const TestDeclaration& said) {
    switch (said.kind) {
      case ROWMILL_FIELD_COUNT:
        most_fields_ = said.number();
        [[fallthrough]];
      case ROWMILL_READS_FIELD:
        if (place_.is_table()) refuse_test("the job reads files, and " + quote(place_.name) + " is a table");
        return;
      case ROWMILL_READS_COLUMN:
        columns_.push_back(ColumnChoice::one(said.name));
        if (place_.is_table() && !said.text.empty())
          test_.table(place_.name).check_type(said.name, parse_type(said.text));
        break;
      case ROWMILL_READS_CELLS:
        scan_.versions = said.number();
        break;
      case ROWMILL_SELECTS:
        scan_.columns.emplace_back(said.name);
        break;
      case ROWMILL_FILTER:
        if (!test_.filter) {
          refuse_test("the tester cannot apply the job's filter " + said.text +
                      "; stand in for it with filter_rows(), or call ignore_filters()");
        }
        is_filtered_ = true;
        break;
      case ROWMILL_ROW_RANGE:
        scan_.start = std::max(scan_.start, said.name);
        if (scan_.stop.empty() || (!said.text.empty() && said.text < scan_.stop)) scan_.stop = said.text;
        break;
      case ROWMILL_TIME_RANGE:
        scan_.from = said.numbers[0];
        scan_.until = said.numbers[1];
        break;
      default:
        return;
    }
    if (!place_.is_table()) refuse_test("the job reads a table, and " + place_.name + " is not one");
  }

  std::vector<InputRecord> read_rows() const {
    std::vector<InputRecord> rows;
    test_.table(place_.name).scan(scan_, [&](std::string_view key, const std::vector<Cell>& chosen) {
      Buffer packed;
      for (const Cell& cell : chosen) append_cell(packed, cell);
      const Cells cells(packed.view());
      if (is_filtered_ && !test_.filter(input_, key, cells)) return true;
      InputRecord& row = rows.emplace_back(
          InputRecord{std::string(key), "table " + quote(place_.name) + ", row " + quote(key), {}});
      auto column = columns_.begin();
      for (const TestDeclaration* slot : slots_) {
        std::optional<std::string>& value = row.slots.emplace_back();
        if (slot == nullptr) continue;
        if (slot->kind == ROWMILL_READS_CELLS) {
          value = packed.view();
          continue;
        }
        if (const auto cell = cells.find(column->family, *column->qualifier)) value = cell->value;
        ++column;
      }
      return true;
    });
    return rows;
  }

  std::vector<InputRecord> read_records() const {
    const FieldNames names(place_.header);
    std::vector<size_t> numbers;
    numbers.reserve(slots_.size());
    for (const TestDeclaration* slot : slots_)
      numbers.push_back(slot == nullptr      ? SIZE_MAX
                        : slot->name.empty() ? slot->number()
                                             : names.number_of(slot->name));

    std::vector<InputRecord> records;
    uint64_t position = size_of(place_.header);
    size_t line = place_.header.empty() ? 0 : 1;
    for (const TestRecord& fields : place_.records) {
      InputRecord& record = records.emplace_back(
          InputRecord{std::string(bytes_of(position)), place_.name + ": line " + std::to_string(++line), {}});
      if (fields.size() > most_fields_)
        refuse_test(record.place + ": it has more than " + std::to_string(most_fields_) + " fields");
      for (const size_t number : numbers)
        record.slots.push_back(number < fields.size() ? std::optional(fields[number]) : std::nullopt);
      position += size_of(fields);
    }
    return records;
  }

  // In a file with one byte after each field.
  static uint64_t size_of(const TestRecord& fields) {
    uint64_t size = 0;
    for (const std::string& field : fields) size += field.size() + 1;
    return size;
  }

  const TestCase& test_;
  uint32_t input_;
  const TestPlace& place_;
  std::vector<const TestDeclaration*> slots_;  // null for another input's
  std::vector<ColumnChoice> columns_;
  MemoryScan scan_;
  size_t most_fields_ = SIZE_MAX;
  bool is_filtered_ = false;
};

}  // namespace rowmill::detail
