// What the jobs that work on any table share: its columns' types, and its families under new names.
#pragma once

#include <rowmill/job.hpp>

#include <map>
#include <optional>
#include <stdexcept>
#include <string>
#include <vector>

// Refuses an input that is missing or not a table.
inline rowmill::Place input_table(const rowmill::Setup& job, uint32_t input) {
  const std::vector<rowmill::Place> inputs = job.inputs();
  if (input < inputs.size() && inputs[input].is_table()) return inputs[input];
  job.refuse("the job needs table:NAME as --input number " + std::to_string(input + 1));
  return {};
}

inline rowmill::Type column_type(const rowmill::Place& table, std::string_view column) {
  const auto declared = table.types.find(column);
  return declared == table.types.end() ? rowmill::Type::string : declared->second;
}

// A column F:Q of an input, or with the name ROW its row key.
class TableField {
 public:
  TableField(const rowmill::Setup& job, uint32_t input, const std::string& name)
      : name_(name), type_(column_type(input_table(job, input), name)) {
    if (name != "ROW") column_ = job.input(input).reads(name);
  }

  bool is_row_key() const { return !column_; }
  rowmill::Type type() const { return type_; }

  // The stored bytes. Nothing if they are absent, empty or Hive's \N.
  std::optional<std::string_view> stored(const rowmill::Row& row) const {
    if (!column_) return row.key();
    if (type_ == rowmill::Type::string) return row.text(*column_);
    const std::optional<std::string_view> bytes = row.get(*column_);
    if (!bytes || bytes->size() == rowmill::visit_number_type(type_, [](auto zero) { return sizeof zero; }))
      return bytes;
    if (!rowmill::is_null(*bytes)) refuse(*bytes, type_name(type_));
    return std::nullopt;
  }

  // The same, with a number as it is printed. Valid until the next call.
  std::optional<std::string_view> text(const rowmill::Row& row) {
    const std::optional<std::string_view> bytes = stored(row);
    if (!bytes || type_ == rowmill::Type::string) return bytes;
    printed_.clear();
    rowmill::append_printed(printed_, type_, *bytes);
    return printed_.view();
  }

  [[noreturn]] void refuse(std::string_view value, std::string_view wanted) const {
    throw std::runtime_error(rowmill::quote(name_) + " holds " + rowmill::quote(value) + ", which is no " +
                             std::string(wanted));
  }

 private:
  std::string name_;
  rowmill::Type type_;
  std::optional<rowmill::Input<std::string_view>> column_;
  rowmill::Buffer printed_;
};

// Families of an input that go to the output, with the types of their columns.
class FamilyCopies {
 public:
  void add(const rowmill::Setup& job, const rowmill::Place& table, const std::string& family,
           const std::string& new_name, std::optional<rowmill::FamilySettings> settings = {}) {
    Copy copy{family, job.writes_family(new_name, settings), {}};
    for (const auto& [column, type] : table.types) {
      if (!column.starts_with(family + ":")) continue;
      copy.typed[column.substr(family.size() + 1)] =
          job.writes_stored(new_name + column.substr(family.size()), type);
    }
    copies_.push_back(std::move(copy));
  }

  // Leaves out a cell of any other family.
  void put(rowmill::Output& out, std::string_view row, const rowmill::Cell& cell, int64_t timestamp) const {
    for (const Copy& copy : copies_) {
      if (copy.family != cell.family) continue;
      if (const auto column = copy.typed.find(cell.qualifier); column != copy.typed.end()) {
        out.put(row, column->second, cell.value, timestamp);
      } else {
        out.put(row, copy.target, cell.qualifier, cell.value, timestamp);
      }
    }
  }

 private:
  struct Copy {
    std::string family;
    rowmill::TargetFamily target;
    std::map<std::string, rowmill::Target<std::string_view>, std::less<>> typed;  // by qualifier
  };

  std::vector<Copy> copies_;
};
