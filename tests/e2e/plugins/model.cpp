// A job for each part of the job model.
#include <rowmill/job.hpp>
#include <rowmill/structs.hpp>

#include <set>
#include <string>

using namespace rowmill;
using Text = std::string_view;

// From lines of station, day and degrees: each station's days from the warmest down, by the chosen
// partitioner.
struct Warmest {
  struct Key {
    int32_t station = 0;
    ROWMILL_FIELDS(station)
  };
  using Order = Descending<double>;
  struct Value {
    Text day;
    std::vector<double> degrees;
    ROWMILL_FIELDS(day, degrees)
  };

  explicit Warmest(Setup& job)
      : station(job.field<int32_t>(0)),
        day(job.field(1)),
        degrees(job.field<double>(2)),
        lines(job.writes_lines()) {
    const std::string partitioner = job.param("partitioner", "", "hash or at");
    if (partitioner == "hash") job.partition_by_hash();
    if (partitioner == "at") job.partition_at(std::vector<Key>{{-1}, {10}});
  }

  void map(const Row& line, Emitter<Value, Key, Order>& out) const {
    out.emit({*line.get(station)}, {*line.get(degrees)}, {*line.get(day), {*line.get(degrees)}});
  }

  void reduce(Key key, Values<Value> days, Output& out) const {
    if (key.station == 666) throw std::runtime_error("no such station");
    std::string line = std::to_string(key.station);
    for (const Value& each : days) line.append(" ").append(each.day);
    out.write(lines, line + " /" + std::to_string(days.size()));
  }

  Input<int32_t> station;
  Input<Text> day;
  Input<double> degrees;
  TargetLines lines;
};

ROWMILL_JOB("warmest", Warmest)

// The distinct lines, in reducers by hash or by region.
struct Distinct {
  using Value = Nothing;
  using Combiner = Any;

  explicit Distinct(Setup& job) : line(job.field(0)), task(job.writes("cf:first")) {
    job.param("by", "hash") == "hash" ? job.partition_by_hash() : job.partition_by_region();
  }

  void map(const Row& record, Emitter<Value>& out) const { out.emit(*record.get(line), {}); }
  void reduce(Text key, Values<Value> /*values*/, Output& out) {
    if (first.empty()) first = key;
    out.put(key, task, first);
  }

  Input<Text> line;
  Target<Text> task;
  std::string first;  // of this reducer's keys
};

ROWMILL_JOB("distinct", Distinct)

// For each length of line, the files that have one, with its own partitioner and combiner.
struct FilesByLength {
  using Key = uint64_t;
  using Value = std::set<std::string>;
  struct Combiner {
    void operator()(Value& all, const Value& more) const { all.insert(more.begin(), more.end()); }
  };

  explicit FilesByLength(Setup& job) : line(job.field(0)), lines(job.writes_lines()) {
    job.needs_reducers(2);
  }

  static int64_t partition(Key length, uint32_t /*reducers*/) {
    return length == 9 ? 2 : 1 - static_cast<int>(length % 2);
  }
  void map(const Row& record, Emitter<Value, Key>& out) const {
    out.emit(record.get(line)->size(), {std::string(record.file())});
  }
  void reduce(Key length, Values<Value> files, Output& out) const {
    std::string text = std::to_string(length);
    for (const std::string& file : combine<Combiner>(files)) text += " " + file;
    out.write(lines, text);
  }

  Input<Text> line;
  TargetLines lines;
};

ROWMILL_JOB("files-by-length", FilesByLength)

// Counts lines with state that it never clears, which holds only if each task has an instance of its own.
struct Hooks {
  using Value = int64_t;

  explicit Hooks(Setup& job) : line(job.field(0)), count(job.writes<int64_t>("cf:count")) {}

  void setup(Emitter<Value>& out) const { out.count("MAP_SETUPS"); }
  void map(const Row& record, Emitter<Value>& /*out*/) {
    if (record.get(line) == "throw") throw std::runtime_error("map gives up");
    ++seen;
  }
  void cleanup(Emitter<Value>& out) const {
    out.log("cleanup after " + std::to_string(seen));
    out.emit("lines", seen);
  }

  void setup(Output& out) const { out.count("REDUCE_SETUPS"); }
  void reduce(Text /*key*/, Values<Value> counts, Output& /*out*/) { seen += sum(counts); }
  void cleanup(Output& out) const {
    if (seen > 0) out.put("lines", count, seen);
  }

  Input<Text> line;
  Target<int64_t> count;
  int64_t seen = 0;
};

ROWMILL_JOB("hooks", Hooks)

// Joins a table of people with a file of their visits. It looks their towns up, and greets them from a side
// file.
struct Visitors {
  using Order = uint32_t;
  using Value = std::string;

  explicit Visitors(Setup& job)
      : town(job.input(0).reads("p:town")),
        visitor(job.input(1).field(0)),
        page(job.input(1).field(1)),
        towns(job.looks_up(job.required_param("towns", "the table of towns"))),
        greeting(job.side_file("greeting", "what to say first")),
        summary(job.writes("v:summary")) {
    job.expects_inputs(2);
    job.input(0).filter("PrefixFilter('p')");
  }

  void map(const Row& row, Emitter<Value, Text, Order>& out) const {
    if (row.input() == 1) return out.emit(*row.get(visitor), 1, *row.get(page));
    if (row.get(page)) throw std::runtime_error("a table's row has a file's field");
    const auto found = out.get(towns, row.get(town).value_or(""), "t");
    out.emit(row.key(), 0, found ? found->cells().find("t", "name")->value : "nowhere");
  }

  void reduce(Text person, Values<Value> parts, Output& out) const {
    std::string text = greeting;
    for (const std::string& part : parts) text += " " + part;
    out.put(person, summary, text);
  }

  Input<Text> town;
  Input<Text> visitor;
  Input<Text> page;
  Lookup towns;
  std::string greeting;
  Target<Text> summary;
};

ROWMILL_JOB("visitors", Visitors)

// Does to each row of the first output what its f:order says, and archives its cells in the second.
struct Edit {
  explicit Edit(Setup& job)
      : order(job.reads("f:order")),
        cells(job.reads_cells(all_versions)),
        value(job.writes("f:value")),
        family(job.writes_family("f")),
        table(job.writes_table()),
        archive(job.output(1).writes_table()) {
    job.selects("f");
    job.row_range("a", "y");
  }

  void map(const Row& row, Output& out) const {
    for (const Cell cell : row.get(cells)) out.put(row.key(), archive, cell);
    const Text what = row.get(order).value_or("");
    if (what == "throw") throw std::runtime_error("edit gives up");
    if (what == "column") out.erase(row.key(), value);
    if (what == "version") out.erase_version(row.key(), value, 2);
    if (what == "family") out.erase(row.key(), family);
    if (what == "put, row") out.put(row.key(), value, "lost");
    if (what.find("row") != Text::npos) out.erase(row.key(), table);
    if (what == "row, put") out.put(row.key(), value, "new");
  }

  Input<Text> order;
  Input<Cells> cells;
  Target<Text> value;
  TargetFamily family;
  TargetTable table;
  TargetTable archive;
};

ROWMILL_JOB("edit", Edit)

// Emits as many records as each line says, under few keys, and sums them in two passes.
struct Explode {
  using Value = int64_t;

  explicit Explode(Setup& job) : times(job.field<int64_t>(0)), total(job.writes<int64_t>("cf:total")) {}

  void map(const Row& record, Emitter<Value>& out) const {
    for (int64_t number = *record.get(times); number > 0; --number)
      out.emit(number == 1 ? "one" : "x", number);
  }
  void reduce(Text key, Values<Value> numbers, Output& out) const {
    out.put(key, total, sum(numbers) + sum(numbers));
  }

  Input<int64_t> times;
  Target<int64_t> total;
};

ROWMILL_JOB("explode", Explode)

// Writes each number as a version of one cell, or with -D erase=true deletes its row.
struct Versions {
  using Key = int64_t;
  using Value = Nothing;

  explicit Versions(Setup& job)
      : number(job.field<int64_t>(0)),
        erases(job.param_as<bool>("erase", "false")),
        cell(job.writes("cf:v")) {}

  void map(const Row& record, Emitter<Value, Key>& out) const { out.emit(*record.get(number), {}); }
  void reduce(Key timestamp, Values<Value> /*values*/, Output& out) const {
    erases ? out.erase("other", cell) : out.put("row", cell, timestamp, timestamp);
  }

  Input<int64_t> number;
  bool erases;
  Target<Text> cell;
};

ROWMILL_JOB("versions", Versions)

// For each task, its number, its file and its lines.
struct Tasks {
  explicit Tasks(Setup& job) : lines(job.writes_lines()) {
    if (job.param_as<bool>("whole", "false")) job.maps_whole_files();
  }

  void map(const Row& record, Output& /*out*/) {
    files.emplace(record.file());
    ++records;
  }
  void cleanup(Output& out) const {
    const std::string file = files.size() == 1 ? *files.begin() : "several";
    out.write(lines, std::to_string(out.task()) + " " + file + " " + std::to_string(records));
  }

  TargetLines lines;
  std::set<std::string> files;
  int records = 0;
};

ROWMILL_JOB("tasks", Tasks)
