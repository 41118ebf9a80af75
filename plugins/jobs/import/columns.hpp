// Which field of a file goes where in the table.
#pragma once

#include <rowmill/setup.hpp>

#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace rowmill::importing {

struct Column {
  std::string family;
  std::string qualifier;
  Type type = Type::string;
  bool type_is_given = false;  // otherwise it is the one that the table declares, or string
  Input<std::string_view> field;
  Target<std::string_view> target;

  std::string name() const { return family + ":" + qualifier; }
};

struct Mapping {
  Input<std::string_view> key;
  std::optional<Input<std::string_view>> timestamp;
  std::vector<Column> columns;  // in the store's order
};

// Reads the job's parameters, and declares the fields and columns that they name.
Mapping declare_mapping(Setup& job);

}  // namespace rowmill::importing
