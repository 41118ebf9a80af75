// Loads the records of files into a table. Map emits each row key with the record's cells, packed: the
// timestamp if the file has them, and then for every column its size and its stored bytes.
#include <rowmill/field_names.hpp>
#include <rowmill/job.hpp>

#include <map>

#include "bad_records.hpp"
#include "columns.hpp"
#include "numbers.hpp"

namespace rowmill::importing {
namespace {

// In place of a cell's one-byte size: the size follows in four bytes. A size of 0 is no cell.
constexpr uint8_t long_size = 255;

[[gnu::always_inline]] inline void pack_cell(Buffer& packed, std::string_view value) {
  packed.append_value(static_cast<uint8_t>(std::min<size_t>(value.size(), long_size)));
  if (value.size() >= long_size) packed.append_value(static_cast<uint32_t>(value.size()));
  packed.append(value);
}

[[gnu::always_inline]] inline std::string_view unpack_cell(const char*& packed) {
  size_t size = static_cast<uint8_t>(*packed++);
  if (size == long_size) size = load<uint32_t>(std::exchange(packed, packed + sizeof(uint32_t)));
  return {std::exchange(packed, packed + size), size};
}

char parse_decimal_mark(std::string_view name) {
  if (name.empty()) return 0;
  if (name == "point" || name == ".") return '.';
  if (name == "comma" || name == ",") return ',';
  throw Error(ErrorCode::invalid, "--decimal must be point or comma, not " + quote(name));
}

class ImportJob {
 public:
  using Value = std::string_view;

  explicit ImportJob(Setup& job)
      : decimal_mark_(
            parse_decimal_mark(job.param("decimal", "", "the numbers' decimal mark: point or comma"))),
        mapping_(declare_mapping(job)),
        bad_records_(job),
        repeated_keys_(job.counter("REPEATED_KEYS")),
        spellings_(mapping_.columns.size()),
        latest_(mapping_.columns.size()) {}

  void map(const Row& record, Emitter<Value>& out) {
    const std::string_view key = record.get(mapping_.key).value_or("");
    packed_.clear();
    cells_ = 0;
    if (!check_key(key) || !pack_timestamp(record) || !pack_cells(record, key.size(), out)) [[unlikely]] {
      return bad_records_.add(record, key, fault_, out);
    }
    if (cells_ == 0) return out.skip();
    out.emit(key, packed_.view());
  }

  void reduce(std::string_view key, Values<Value> records, Output& out) {
    if (key == spellings_key) [[unlikely]]
      return check_spellings(records);
    int64_t count = 0;
    for (const std::string_view record : records) {
      const char* packed = record.data();
      if (mapping_.timestamp) {
        put_versions(key, packed, out);
      } else {
        for (std::string_view& latest : latest_) {
          const std::string_view value = unpack_cell(packed);
          if (count == 0 || !value.empty()) latest = value;
        }
      }
      ++count;
    }
    for (size_t index = 0; index < latest_.size(); ++index) {
      if (!latest_[index].empty()) out.put(key, mapping_.columns[index].target, latest_[index]);
    }
    out.count(repeated_keys_, count - 1);
  }

 private:
  // 1.234 is read with a decimal point, which is wrong if its column has decimal commas elsewhere, perhaps in
  // another split. So map sends a column's first number of each kind to reduce, under a key that no row has.
  static constexpr std::string_view spellings_key{""};
  enum Spelling : uint8_t { ambiguous_point = 1, decimal_comma = 2 };

  // Returns false, for the caller to pass on.
  bool reject(std::string fault) {
    fault_ = std::move(fault);
    return false;
  }

  [[noreturn, gnu::noinline]] static void refuse_encoding(std::string_view text) {
    throw Error(ErrorCode::invalid, quote(text) +
                                        " is not UTF-8; give the file's encoding with --encoding, such as "
                                        "--encoding windows-1252");
  }

  bool check_key(std::string_view key) {
    if (key.empty()) return reject("the row key is missing or empty");
    if (key.size() > max_row_bytes) {
      return reject("the row key has " + std::to_string(key.size()) + " bytes; the limit is " +
                    std::to_string(max_row_bytes));
    }
    if (!is_utf8(key)) refuse_encoding(key);
    return true;
  }

  bool pack_timestamp(const Row& record) {
    if (!mapping_.timestamp) return true;
    const std::string_view text = record.get(*mapping_.timestamp).value_or("");
    const std::optional<int64_t> timestamp = parse_number<int64_t>(trim(text));
    if (!timestamp || *timestamp < 0 || *timestamp == ROWMILL_NOW) {
      return reject("the timestamp " + quote(text) + " is not a number of milliseconds since 1970");
    }
    packed_.append_value(*timestamp);
    return true;
  }

  bool pack_cells(const Row& record, size_t key_size, Emitter<Value>& out) {
    for (const Column& column : mapping_.columns) {
      const std::string_view text = record.get(column.field).value_or("");
      if (column.type != Type::string) {
        if (!visit_number_type(column.type, [&]<class T>(T) { return pack_number<T>(column, text, out); })) {
          return false;
        }
        continue;
      }
      const size_t size = key_size + column.family.size() + 1 + column.qualifier.size() + text.size();
      if (size > max_cell_bytes) [[unlikely]] {
        return reject("the cell of " + quote(column.name()) + " has " + std::to_string(size) +
                      " bytes; the limit is " + std::to_string(max_cell_bytes));
      }
      if (!is_utf8(text)) refuse_encoding(text);
      pack_cell(packed_, text);
      cells_ += text.empty() ? 0 : 1;
    }
    return true;
  }

  template <class T>
  bool pack_number(const Column& column, std::string_view text, Emitter<Value>& out) {
    std::optional<T> value = parse_plain<T>(column, text, out);
    if (!value) [[unlikely]] {
      text = trim(text);
      if (is_null(text)) {
        packed_.append_value(uint8_t{0});
        return true;
      }
      value = parse_plain<T>(column, text, out);
      if (!value) value = parse_spelled<T>(column, text, out);
      if (!value) return reject_number(column, text);
    }
    packed_.append_value(uint8_t{sizeof(T)});
    append_stored(packed_, *value);
    ++cells_;
    return true;
  }

  template <class T>
  std::optional<T> parse_plain(const Column& column, std::string_view text, Emitter<Value>& out) {
    if constexpr (std::is_floating_point_v<T>) {
      if (decimal_mark_ == ',' && text.find('.') != std::string_view::npos) return std::nullopt;
      if (decimal_mark_ == 0 && text.size() > 4 && text[text.size() - 4] == '.' && is_ambiguous(text, '.')) {
        report_spelling(column, ambiguous_point, text, out);
      }
    }
    return parse_number<T>(text);
  }

  template <class T>
  [[gnu::noinline]] std::optional<T> parse_spelled(const Column& column, std::string_view text,
                                                   Emitter<Value>& out) {
    const std::optional<PlainNumber> plain = to_plain_number(text, decimal_mark_);
    const std::optional<T> value = plain ? parse_number<T>(plain->text) : std::nullopt;
    if (value && decimal_mark_ == 0 && plain->decimal_mark == ',')
      report_spelling(column, decimal_comma, text, out);
    return value;
  }

  [[gnu::noinline]] bool reject_number(const Column& column, std::string_view text) {
    if (!is_utf8(text)) refuse_encoding(text);
    const std::string subject = quote(text) + " in column " + quote(column.name());
    if (decimal_mark_ == 0 && column.type != Type::boolean &&
        (is_ambiguous(text, ',') || is_ambiguous(text, '.'))) {
      return reject(subject + " is ambiguous: its mark may stand for decimals or for thousands; " +
                    std::string(ask_mark));
    }
    return reject(subject + " is not of type " + std::string(type_name(column.type)));
  }

  void report_spelling(const Column& column, Spelling spelling, std::string_view text, Emitter<Value>& out) {
    const auto index = static_cast<uint32_t>(&column - mapping_.columns.data());
    if ((spellings_[index] & spelling) != 0) return;
    spellings_[index] |= spelling;
    if (spelling == decimal_comma)
      out.note("read the numbers of " + quote(column.name()) + " with decimal commas");
    out.emit(spellings_key, std::string(bytes_of(index)).append(text));
  }

  void check_spellings(Values<Value> reports) const {
    std::map<uint32_t, std::array<std::string, 2>> examples;  // by column
    for (const std::string_view report : reports) {
      const auto index = load<uint32_t>(report.data());
      const std::string_view text = report.substr(sizeof index);
      auto& [point, comma] = examples[index];
      (is_ambiguous(text, '.') ? point : comma) = text;
      if (point.empty() || comma.empty()) continue;
      throw Error(ErrorCode::invalid, quote(point) + " in column " + quote(mapping_.columns[index].name()) +
                                          " is ambiguous, since the column also has " + quote(comma) + "; " +
                                          std::string(ask_mark));
    }
  }

  void put_versions(std::string_view key, const char* packed, Output& out) const {
    const auto timestamp = load<int64_t>(std::exchange(packed, packed + sizeof(int64_t)));
    for (const Column& column : mapping_.columns) {
      const std::string_view value = unpack_cell(packed);
      if (!value.empty()) out.put(key, column.target, value, timestamp);
    }
  }

  static constexpr std::string_view ask_mark = "give --decimal point or --decimal comma";

  char decimal_mark_;  // 0 if the user has not said
  Mapping mapping_;
  BadRecords bad_records_;
  Counter repeated_keys_;
  std::vector<uint8_t> spellings_;  // for each column, those that have been reported

  Buffer packed_;
  size_t cells_ = 0;
  std::string fault_;
  std::vector<std::string_view> latest_;  // in reduce, each column's last value
};

}  // namespace
}  // namespace rowmill::importing

using Import = rowmill::importing::ImportJob;

ROWMILL_JOB("import", Import)
