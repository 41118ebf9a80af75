// The one header that a file format needs.
//
//   struct Lines {
//     static std::vector<std::string> header(const rowmill::InputFile& file);
//     static std::vector<rowmill::Split> plan(const rowmill::InputFile& file, uint64_t split_bytes,
//                                             const rowmill::Summary& summary);
//     static std::string locate(const rowmill::InputFile& file, uint64_t position);
//     Lines(rowmill::InputFile file, std::string_view split);
//     std::optional<rowmill::Records> next(const rowmill::Summary& summary);  // nothing at the split's end
//   };
//   ROWMILL_FORMAT("lines", Lines)
//
// An instance reads one split, perhaps in another process than the one that planned it. Anything thrown fails
// the job, with the file's path put before the message.
#pragma once

#include <rowmill/abi.h>
#include <rowmill/column.hpp>
#include <rowmill/plugin.hpp>

#include <cstdint>
#include <map>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

namespace rowmill {

// A file, and what the job wants of it.
struct InputFile {
  // By its name in the header, or by its number if the name is empty.
  struct Field {
    uint32_t number = 0;
    std::string name;
  };

  explicit InputFile(const rowmill_file& file)
      : path(view(file.path)), expected_fields(file.expected_fields) {
    for (const rowmill_pair& given : std::span(file.options, file.option_count)) {
      options.emplace(view(given.name), view(given.value));
    }
    for (const rowmill_field& field : std::span(file.fields, file.field_count)) {
      fields.push_back({field.number, std::string(view(field.name))});
    }
  }

  // A file option by its flag's name, such as "separator".
  std::optional<std::string_view> option(std::string_view name) const {
    const auto found = options.find(name);
    if (found == options.end()) return std::nullopt;
    return found->second;
  }

  std::string path;
  std::map<std::string, std::string, std::less<>> options;
  std::vector<Field> fields;
  uint32_t expected_fields;  // how many a record may have; 0 if the job does not say
};

// A part of a file that can be read by itself.
struct Split {
  std::string description;  // any bytes; the reader's constructor gets them
  uint64_t bytes = 0;       // of the file
};

// A batch of records, and the memory that its columns point into.
struct Records {
  uint32_t rows = 0;
  std::vector<ColumnView> columns;  // one for each of the file's `fields`
  Buffer positions;                 // a uint64 for each row, which `locate` can put in words
  std::vector<Buffer> buffers;
  std::shared_ptr<const void> shared;  // memory that other batches use too
};

// The job's summary. Valid during one call.
class Summary {
 public:
  explicit Summary(const rowmill_host* host) : host_(host) {}

  // Equal lines are shown once.
  void note(std::string_view text) const { host_->note(host_->self, to_abi(text)); }
  void count(std::string_view counter, int64_t amount) const {
    if (amount != 0) host_->count(host_->self, to_abi(counter), amount);
  }

 private:
  const rowmill_host* host_;
};

namespace detail {

template <class Format>
class FormatAdapter {
 public:
  static constexpr rowmill_format table() { return {header, plan, open, next, release<Format>, locate}; }

 private:
  struct Owner {
    Records records;
    ColumnView positions;
  };

  static int header(const rowmill_host* host, const rowmill_file* file) {
    return guarded(host, [&] {
      for (const std::string& name : Format::header(InputFile(*file)))
        host->item(host->self, to_abi(name), 0);
    });
  }

  static int plan(const rowmill_host* host, const rowmill_file* file, uint64_t split_bytes) {
    return guarded(host, [&] {
      for (const Split& split : Format::plan(InputFile(*file), split_bytes, Summary(host))) {
        host->item(host->self, to_abi(split.description), split.bytes);
      }
    });
  }

  static int open(const rowmill_host* host, const rowmill_file* file, rowmill_bytes split, void** reader) {
    return guarded(host, [&] { *reader = new Format(InputFile(*file), view(split)); });
  }

  static int next(const rowmill_host* host, void* reader) {
    return guarded(host, [&] {
      std::optional<Records> records = static_cast<Format*>(reader)->next(Summary(host));
      if (!records) return;
      const ColumnView positions{
          .data = records->positions.data(), .width = sizeof(uint64_t), .values = records->rows};
      auto* owner = new Owner{std::move(*records), positions};
      const rowmill_batch batch{
          .rows = owner->records.rows,
          .column_count = static_cast<uint32_t>(owner->records.columns.size()),
          .columns = owner->records.columns.data(),
          .keys = [](void* self) -> const ColumnView* { return &static_cast<Owner*>(self)->positions; },
          .owner = owner,
          .release = release<Owner>};
      host->batch(host->self, &batch);
    });
  }

  static int locate(const rowmill_host* host, const rowmill_file* file, uint64_t position) {
    return guarded(host,
                   [&] { host->item(host->self, to_abi(Format::locate(InputFile(*file), position)), 0); });
  }
};

}  // namespace detail
}  // namespace rowmill

// Makes the class `Format`, named without a namespace, the format `name`. Use it outside any namespace.
#define ROWMILL_FORMAT(name, Format)                                         \
  ROWMILL_EXPORT_PLUGIN(ROWMILL_FORMAT_PLUGIN, name, rowmill_format, Format, \
                        ::rowmill::detail::FormatAdapter<Format>::table())
