#include "tests/formats/host/host.hpp"

#include <rowmill/abi.h>
#include <rowmill/column.hpp>
#include <rowmill/types.hpp>

#include <dlfcn.h>

#include <functional>
#include <memory>
#include <span>

#include "tests/support/scratch.hpp"

namespace rowmill::test {
namespace {

template <class Table>
const Table& load_plugin(const std::string& name) {
  const Settings classes{{"csv", "Csv"},         {"import", "Import"},   {"rcfile", "RcFile"},
                         {"jsonl", "JsonLines"}, {"seqfile", "SeqFile"}, {"text", "Text"},
                         {"tsv", "Tsv"}};
  void* library = dlopen((ROWMILL_PLUGINS "/" + name + ".so").c_str(), RTLD_NOW);
  void* table = library == nullptr ? nullptr : dlsym(library, ("rowmill_plugin_" + classes.at(name)).c_str());
  if (table == nullptr) throw std::runtime_error(dlerror());
  return *static_cast<const Table*>(table);
}

std::vector<rowmill_pair> to_pairs(const Settings& settings) {
  std::vector<rowmill_pair> pairs;
  for (const auto& [name, value] : settings) pairs.push_back({to_abi(name), to_abi(value)});
  return pairs;
}

std::vector<rowmill_bytes> to_views(const Lines& lines) {
  std::vector<rowmill_bytes> views;
  for (const std::string& line : lines) views.push_back(to_abi(line));
  return views;
}

using Held = std::unique_ptr<void, void (*)(void*)>;

struct HeldBatch {
  rowmill_batch batch;
  std::vector<ColumnView> columns;
  Held owner;

  uint64_t position(uint32_t row) const {
    return load<uint64_t>(value_at(*batch.keys(batch.owner), row).data());
  }
};

// The ABI passes on only the message, but the SDK reports a failure while it is handling the exception.
ErrorCode code_of_present_exception() {
  try {
    throw;
  } catch (const std::exception& failure) {
    return Error::from(failure).code();
  }
}

// Collects what a plugin says.
struct Host {
  static Host& of(void* self) { return *static_cast<Host*>(self); }

  void check(int status) const {
    if (status != 0) throw Error(failure_code, failure);
  }

  void declare(const rowmill_declaration& given) {
    const std::string name(view(given.name));
    if (given.kind == ROWMILL_READS_FIELD)
      request.fields.push_back(name.empty() ? std::to_string(given.numbers[0]) : name);
    if (given.kind == ROWMILL_FIELD_COUNT) request.expected_fields = static_cast<uint32_t>(given.numbers[0]);
    if (given.kind == ROWMILL_WRITES_COLUMN) targets.emplace_back(name, parse_type(view(given.text)));
  }

  void hold(const rowmill_batch& batch) {
    HeldBatch& held = batches.emplace_back(
        HeldBatch{batch, {batch.columns, batch.columns + batch.column_count}, {batch.owner, batch.release}});
    held.batch.columns = held.columns.data();
    records += batch.rows;
  }

  void print(const rowmill_cells& cells) {
    const Held owner(cells.owner, cells.release);
    for (const rowmill_cell& cell : std::span(cells.cells, cells.count)) {
      const auto& [name, type] = targets.at(cell.target);
      Buffer value;
      append_printed(value, type, {cells.data + cell.value_begin, cell.value_size});
      std::string line = std::string(cells.data + cell.row_begin, cell.row_size) + " " + name;
      if (cell.timestamp != ROWMILL_NOW) line.append("@").append(std::to_string(cell.timestamp));
      outcome.lines.push_back(line.append(" ").append(value.view()));
    }
  }

  rowmill_pulse pulse{};
  const rowmill_host abi{
      .self = this,
      .pulse = &pulse,
      .fail =
          [](void* self, rowmill_bytes message) {
            of(self).failure = view(message);
            of(self).failure_code = code_of_present_exception();
            of(self).failed_record = of(self).pulse.record;
          },
      .note = [](void* self, rowmill_bytes note) { of(self).outcome.notes.append(view(note)).append("\n"); },
      .count =
          [](void* self, rowmill_bytes name, int64_t amount) {
            if (amount != 0) of(self).outcome.counters[std::string(view(name))] += amount;
          },
      .declare = [](void* self, const rowmill_declaration* given) { of(self).declare(*given); },
      .item = [](void* self, rowmill_bytes item, uint64_t) { of(self).items.emplace_back(view(item)); },
      .batch =
          [](void* self, const rowmill_batch* batch) {
            of(self).hold(*batch);
            return 0;
          },
      .cells =
          [](void* self, const rowmill_cells* cells) {
            of(self).print(*cells);
            return 0;
          }};
  Request request;
  Outcome outcome;
  std::string failure;
  ErrorCode failure_code = ErrorCode::failed;
  size_t records = 0;
  uint32_t failed_record = 0;
  Lines items;
  std::vector<HeldBatch> batches;
  std::vector<std::pair<std::string, Type>> targets;
};

// Shows `visit` each split's batches, after its reader has been closed.
void read_splits(Host& host, const std::string& path,
                 const std::function<void(std::vector<HeldBatch>)>& visit) {
  const Request request = host.request;
  const auto& format = load_plugin<rowmill_format>(request.format);
  const std::vector<rowmill_pair> options = to_pairs(request.options);
  std::vector<rowmill_field> fields;
  for (const std::string& field : request.fields) {
    const std::optional<uint32_t> number = parse_number<uint32_t>(field);
    fields.push_back(number ? rowmill_field{*number} : rowmill_field{0, to_abi(field)});
  }
  const rowmill_file file{to_abi(path),  options.data(), options.size(),
                          fields.data(), fields.size(),  request.expected_fields};
  host.check(format.plan(&host.abi, &file, request.split_bytes));
  for (const std::string& split : std::exchange(host.items, {})) {
    ++host.outcome.splits;
    void* opened = nullptr;
    host.check(format.open(&host.abi, &file, to_abi(split), &opened));
    Held reader(opened, format.close);
    for (size_t calls = 0; host.batches.size() == calls && host.records < request.enough_records; ++calls)
      host.check(format.next(&host.abi, opened));
    reader.reset();
    visit(std::exchange(host.batches, {}));
  }
}

Outcome finish(Host& host, const std::function<void()>& work) {
  try {
    work();
  } catch (const Error& error) {
    host.outcome.error = error.what();
    host.outcome.error_code = error.code();
  }
  return std::move(host.outcome);
}

}  // namespace

Outcome read_path(const std::string& path, const Request& request) {
  Host host{.request = request};
  const auto print = [&](const std::vector<HeldBatch>& batches) {
    for (const HeldBatch& held : batches) {
      for (uint32_t row = 0; row < held.batch.rows; ++row) {
        std::string line;
        for (const ColumnView& column : held.columns) {
          line.append(&column == held.columns.data() ? "" : "|");
          line.append(is_present(column, row) ? value_at(column, row) : "~");
        }
        host.outcome.lines.push_back(std::move(line));
        host.outcome.positions.push_back(held.position(row));
      }
    }
  };
  return finish(host, [&] { read_splits(host, path, print); });
}

Outcome read_bytes(std::string_view content, const Request& request) {
  const ScratchFolder folder;
  return read_path(folder.write("input", content), request);
}

std::string locate(const std::string& path, const std::string& format, uint64_t position) {
  Host host;
  const rowmill_file file{to_abi(path)};
  host.check(load_plugin<rowmill_format>(format).locate(&host.abi, &file, position));
  return host.items.at(0);
}

Outcome run_import(const Lines& contents, const Settings& parameters, Request request) {
  const ScratchFolder folder;
  Lines paths;
  for (const std::string& content : contents)
    paths.push_back(folder.write(std::to_string(paths.size()), content));
  if (parameters.contains("key")) request.options.insert({{"header", "true"}, {"key", parameters.at("key")}});
  const auto& job = load_plugin<rowmill_job>("import");
  const std::vector<rowmill_pair> options = to_pairs(request.options);
  const std::vector<rowmill_pair> given = to_pairs(parameters);
  Host host{.request = request};
  Lines header;
  const auto create = [&](rowmill_phase phase) {
    host.request.fields.clear();
    host.targets.clear();
    const std::vector<rowmill_bytes> names = to_views(header);
    const rowmill_place output{to_abi("table")};
    rowmill_job_setup setup{given.data(),   given.size(), options.data(),
                            options.size(), names.data(), names.size()};
    const rowmill_place input{to_abi(request.format), to_abi(paths.at(0))};
    setup.inputs = &input;
    setup.input_count = 1;
    setup.outputs = &output;
    setup.output_count = 1;
    void* instance = nullptr;
    host.check(job.create(&host.abi, &setup, &instance));
    Held made(instance, job.destroy);
    host.check(job.begin(&host.abi, instance, phase, 0));
    return made;
  };
  std::map<std::string, Lines> groups;
  const auto map = [&](const std::string& path, const std::vector<HeldBatch>& batches) {
    const Held mapper = create(ROWMILL_MAPPING);
    const rowmill_origin origin{0, to_abi(path)};
    for (const HeldBatch& input : batches) {
      with_context([&] { return locate(path, request.format, input.position(host.failed_record)); },
                   [&] { host.check(job.map(&host.abi, mapper.get(), &input.batch, &origin)); });
    }
    for (const HeldBatch& mapped : std::exchange(host.batches, {})) {
      for (uint32_t row = 0; row < mapped.batch.rows; ++row) {
        groups[std::string(value_at(mapped.columns[0], row))].emplace_back(value_at(mapped.columns[1], row));
      }
    }
  };
  return finish(host, [&] {
    const rowmill_file first{to_abi(paths.at(0)), options.data(), options.size()};
    if (request.options.contains("header"))
      host.check(load_plugin<rowmill_format>(request.format).header(&host.abi, &first));
    header = std::exchange(host.items, {});
    const Held reducer = create(ROWMILL_REDUCING);
    for (const std::string& path : paths) read_splits(host, path, std::bind_front(map, path));
    for (const auto& [key, values] : groups) {
      const std::vector<rowmill_bytes> views = to_views(values);
      const rowmill_bytes key_view = to_abi(key);
      const size_t end = views.size();
      const rowmill_groups group{1, &key_view, &end, views.data()};
      host.check(job.reduce(&host.abi, reducer.get(), &group));
    }
  });
}

}  // namespace rowmill::test
