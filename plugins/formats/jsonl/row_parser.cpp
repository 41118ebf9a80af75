#include "plugins/formats/jsonl/row_parser.hpp"

#include <rowmill/cells.hpp>
#include <rowmill/text.hpp>

#include <simdjson.h>

namespace rowmill::formats {
namespace {

namespace json = simdjson::ondemand;

static_assert(copy_slack >= simdjson::SIMDJSON_PADDING, "the parser reads past the end of a Buffer");

[[noreturn]] void refuse(const std::string& reason) { throw Error(ErrorCode::invalid, reason); }

[[noreturn]] void refuse_member(std::string_view name) {
  refuse("unknown or repeated member " + quote(name) +
         R"(; a line is like {"row":"k","cells":[{"column":"f:q","value":"v"}]})");
}

// The bytes that `text` stands for, which may lie in `scratch`.
std::string_view decoded(std::string_view text, std::string& scratch) {
  return text.find('\\') == std::string_view::npos ? text : scratch = unescape(text);
}

// A string's content, or the text of a number or a truth.
struct Scalar {
  std::string_view text;
  bool is_string = false;
};

std::string_view string_in(json::value value, std::string_view name) {
  if (value.type() != json::json_type::string) refuse(quote(name) + " must be a string");
  return value.get_string();
}

Scalar scalar_in(json::value value, std::string_view name) {
  const json::json_type type = value.type();
  if (type == json::json_type::string) return {value.get_string(), true};
  if (type != json::json_type::number && type != json::json_type::boolean)
    refuse(quote(name) + " must be a string, a number, true or false");
  const std::string_view token = value.raw_json_token();
  return {token.substr(0, token.find_last_not_of(" \t") + 1)};
}

// The members of a cell's object, which may come in any order.
struct CellMembers {
  std::optional<std::string_view> column;
  std::optional<std::string_view> type;
  std::optional<Scalar> value;
  bool value_is_stored_form = false;
  std::optional<Scalar> timestamp;

  explicit CellMembers(json::object object) {
    for (json::field member : object) {
      const std::string_view name = member.unescaped_key();
      if (name == "column" && !column) {
        column = string_in(member.value(), name);
      } else if (name == "value" && !value) {
        value = scalar_in(member.value(), name);
      } else if (name == "timestamp" && !timestamp) {
        timestamp = scalar_in(member.value(), name);
      } else if (name == "type" && !type) {
        type = string_in(member.value(), name);
      } else if (name == "bytes" && !value) {
        value = {string_in(member.value(), name), true};
        value_is_stored_form = true;
      } else {
        refuse_member(name);
      }
    }
    if (!column || !value) refuse("a cell needs a 'column' and a 'value'");
  }
};

int64_t parse_timestamp(std::string_view text) {
  const std::optional<int64_t> timestamp = parse_number<int64_t>(text);
  if (timestamp && *timestamp >= 0 && *timestamp != ROWMILL_NOW) return *timestamp;
  refuse("the timestamp " + quote(text) + " is not a number of milliseconds since 1970");
}

}  // namespace

class RowParser::State {
 public:
  const ParsedRow& parse(std::string_view line) {
    for (Buffer* buffer : {&line_, &row_.key, &row_.cells, &row_.schema}) buffer->clear();
    line_.append(line);
    json::document document = parser_.iterate(line_.data(), line_.size(), line_.size() + copy_slack);
    read_row(document.get_object());
    if (document.current_location().error() != simdjson::OUT_OF_BOUNDS)
      refuse("the line goes on after its object");
    return row_;
  }

 private:
  void read_row(json::object object) {
    row_.has_key = false;
    bool has_schema = false;
    bool has_cells = false;
    for (json::field member : object) {
      const std::string_view name = member.unescaped_key();
      if (name == "row" && !std::exchange(row_.has_key, true)) {
        row_.key.append(decoded(string_in(member.value(), name), value_));
      } else if (name == "cells" && !std::exchange(has_cells, true)) {
        for (json::object cell : member.value().get_array()) add_cell(CellMembers(cell));
      } else if (name == "schema") {
        has_schema = true;
        for (const json::value declaration : member.value().get_array()) {
          row_.schema.append(string_in(declaration, "a declaration"));
          row_.schema.append_value('\n');
        }
      } else {
        refuse_member(name);
      }
    }
    if (has_schema && !row_.has_key && row_.cells.empty()) return;
    if (!row_.has_key || !has_cells) refuse("the object needs a 'row' and its 'cells'");
  }

  void add_cell(const CellMembers& members) {
    const std::string_view column = decoded(*members.column, column_);
    const size_t colon = column.find(':');
    if (colon == std::string_view::npos) refuse("the column " + quote(column) + " is not FAMILY:QUALIFIER");
    append_cell(row_.cells, {column.substr(0, colon), column.substr(colon + 1), stored_form(members, column),
                             members.timestamp ? parse_timestamp(members.timestamp->text) : ROWMILL_NOW});
    if (!members.type) return;
    append_escaped(row_.schema, column);
    row_.schema.append_value('=');
    row_.schema.append(*members.type);
    row_.schema.append_value('\n');
  }

  std::string_view stored_form(const CellMembers& members, std::string_view column) {
    const auto [text, is_string] = *members.value;
    const Type type = members.type ? parse_type(*members.type) : Type::string;
    if (type == Type::string || members.value_is_stored_form) {
      if (is_string) return decoded(text, value_);
      refuse("the value " + quote(text) + " in column " + quote(column) +
             R"( is no string; give the cell its type, such as "type":"long")");
    }
    number_.clear();
    if (append_parsed(number_, type, text)) return number_.view();
    refuse(quote(text) + " in column " + quote(column) + " is not of type " + std::string(type_name(type)));
  }

  json::parser parser_;
  Buffer line_;
  ParsedRow row_;
  std::string column_;
  std::string value_;
  Buffer number_;
};

RowParser::RowParser() : state_(std::make_unique<State>()) {}
RowParser::~RowParser() = default;

const ParsedRow& RowParser::parse(std::string_view line) {
  try {
    return state_->parse(line);
  } catch (const simdjson::simdjson_error& failure) {
    if (failure.error() == simdjson::MEMALLOC) throw std::bad_alloc();
    refuse(std::string("the line is not a row as one JSON object (jq needs -c): ") + failure.what());
  }
}

}  // namespace rowmill::formats
