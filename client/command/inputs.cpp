#include "client/command/inputs.hpp"

#include <fcntl.h>
#include <fmt/format.h>
#include <glob.h>
#include <sys/file.h>

#include <algorithm>
#include <cstdlib>
#include <optional>

#include "client/command/interrupt_trap.hpp"
#include "client/command/output.hpp"
#include "kernel/base/environment.hpp"
#include "kernel/wire/store_folder.hpp"

namespace rowmill::command {
namespace {

namespace fs = std::filesystem;

constexpr std::string_view standard_input = "-";
constexpr std::string_view unknown_export = "?";
constexpr size_t copy_piece_bytes = size_t{1} << 20;

// `pattern` itself if it exists, or else its first match as a glob.
std::optional<fs::path> first_match(const std::string& pattern) {
  if (Environment::system().exists(pattern)) return pattern;
  glob_t matches{};
  std::optional<fs::path> first;
  if (::glob(pattern.c_str(), GLOB_BRACE, nullptr, &matches) == 0) first = matches.gl_pathv[0];
  ::globfree(&matches);
  return first;
}

std::string extension_of(const fs::path& path) {
  std::string text = path.extension();
  for (char& letter : text) letter = static_cast<char>(std::tolower(static_cast<uint8_t>(letter)));
  return text;
}

std::optional<fs::path> first_file(const std::string& pattern) {
  std::optional<fs::path> match = first_match(pattern);
  if (!match || !fs::is_directory(*match)) return match;
  for (const std::string& name : Environment::system().list(*match)) {
    if (!name.starts_with('_') && !name.starts_with('.')) return *match / name;
  }
  return std::nullopt;
}

std::optional<std::string> format_by_names(const std::string& pattern) {
  if (std::optional<std::string> format = format_by_name(pattern)) return format;
  const std::optional<fs::path> file = first_file(pattern);
  return file ? format_by_name(*file) : std::nullopt;
}

[[noreturn]] void ask_for_fields() {
  throw UsageError(
      "name the fields with --columns, as in ROW,cf:name,cf:age=int, or name the header's key column with "
      "--key; only jsonl:PATH and seqfile:PATH need neither");
}

// Of the two formats only jsonl is compressed as a whole, or can be empty.
std::string export_format_of(const fs::path& file) {
  const SharedBytes content = Environment::system().map(file);
  const std::string_view start = content.bytes.substr(0, 4096);
  if (start.starts_with("SEQ\x06")) return "seqfile";
  const size_t first = start.find_first_not_of(" \t\r\n\xEF\xBB\xBF");
  if (first == std::string_view::npos || start[first] == '{') return "jsonl";
  for (const std::string_view magic : {"\x1F\x8B", "\x28\xB5\x2F\xFD", "P*M\x18", "BZh"}) {
    if (start.starts_with(magic)) return "jsonl";
  }
  ask_for_fields();
}

bool names_a_format(std::string_view word) {
  const size_t end = word.find_first_not_of("abcdefghijklmnopqrstuvwxyz0123456789_-");
  return end != 0 && end != std::string_view::npos && word[end] == ':';
}

// Whether only this process, or only one reader, can read it.
bool is_stream(const wire::Location& input) {
  return input.format != "table" && (input.name == standard_input || names_a_stream(input.name));
}

void copy_stream(int source, const std::string& source_name, int target, const std::string& target_name) {
  Buffer piece(copy_piece_bytes);
  while (true) {
    const ssize_t size = InterruptTrap::sprung() ? 0 : ::read(source, piece.data(), copy_piece_bytes);
    // Ctrl-C also ends the stream's writer, and that end must not pass for the end of the data.
    if (InterruptTrap::sprung()) {
      throw Error(ErrorCode::failed, "interrupted while reading " + source_name + "; nothing was written");
    }
    if (size < 0) throw Error::from_errno("cannot read " + source_name);
    if (size == 0) return;
    if (const int failure = write_all(target, {piece.data(), static_cast<size_t>(size)})) {
      throw Error::from_errno(fmt::format("cannot copy {} to {}", source_name, target_name), failure);
    }
  }
}

}  // namespace

wire::Location parse_location(std::string_view option, std::string_view word) {
  const size_t colon = word.find(':');
  if (!names_a_format(word) || colon + 1 == word.size()) {
    throw UsageError(
        fmt::format("{} takes table:NAME or FORMAT:PATH, such as text:words, not {}", option, quote(word)));
  }
  return {std::string(word.substr(0, colon)), std::string(word.substr(colon + 1))};
}

wire::Location parse_import_path(const std::string& word) {
  if (names_a_format(word) && !first_match(word)) return parse_location("import", word);
  const std::optional<std::string> format = format_by_names(word);
  wire::Location input{format.value_or("tsv"), word};
  if (!format) {
    check_input_exists(input);
    tell(fmt::format("reading {0} as tsv; write csv:{0} or rcfile:{0} if it is not", word));
  }
  return input;
}

wire::Location parse_export_path(const std::string& word) {
  wire::Location input = names_a_format(word) && !first_match(word)
                             ? parse_location("import", word)
                             : wire::Location{format_by_names(word).value_or(""), word};
  if (input.format.empty()) {
    if (is_stream(input)) return {std::string(unknown_export), word};
    check_input_exists(input);
    const std::optional<fs::path> file = first_file(word);
    if (!file || !fs::is_regular_file(*file))
      throw Error(ErrorCode::invalid, word + " does not hold files alone; name the files of the export");
    input.format = export_format_of(*file);
  }
  if (input.format != "jsonl" && input.format != "seqfile") ask_for_fields();
  return input;
}

std::optional<std::string> format_by_name(fs::path path) {
  constexpr std::pair<std::string_view, std::string_view> formats[] = {
      {".csv", "csv"},      {".tsv", "tsv"},     {".rc", "rcfile"},      {".jsonl", "jsonl"},
      {".ndjson", "jsonl"}, {".seq", "seqfile"}, {".seqfile", "seqfile"}};
  if (!path.has_filename()) path = path.parent_path();
  if (has_compressed_name(path)) path = path.stem();
  for (const auto& [extension, format] : formats) {
    if (extension_of(path) == extension) return std::string(format);
  }
  return std::nullopt;
}

bool has_compressed_name(const fs::path& path) {
  const std::string extension = extension_of(path);
  return extension == ".gz" || extension == ".zst" || extension == ".bz2";
}

void check_input_exists(const wire::Location& input) {
  if (input.format == "table" || input.name == standard_input || first_match(input.name)) return;
  throw Error(ErrorCode::not_found, fmt::format("no file or folder matches {}; check the path", input.name));
}

Spool::~Spool() {
  for (const std::string& path : copies_) ::unlink(path.c_str());
}

// Every spool holds a shared lock on the folder. So whoever can lock it alone may remove what it finds,
// which killed commands have left.
void Spool::open_folder() {
  Environment& files = Environment::system();
  folder_ = wire::StoreFolder(store_).run_folder() / "spool";
  files.make_folder(folder_);
  folder_lock_ = Descriptor::open(folder_, O_RDONLY | O_DIRECTORY);
  if (::flock(folder_lock_.get(), LOCK_EX | LOCK_NB) == 0) {
    for (const std::string& name : files.list(folder_)) files.remove(folder_ / name);
  }
  if (TEMP_FAILURE_RETRY(::flock(folder_lock_.get(), LOCK_SH)) != 0) {
    throw Error::from_errno("cannot lock " + folder_.string());
  }
}

void Spool::take(wire::Location& input) {
  if (!is_stream(input) || (store_.empty() && input.format != unknown_export)) return;
  if (store_.empty()) {
    folder_ = fs::temp_directory_path();
  } else if (!folder_lock_) {
    open_folder();
  }
  const bool named = input.name != standard_input;
  const Descriptor source = named ? Descriptor::open(input.name, O_RDONLY) : Descriptor();
  const InterruptTrap trap;
  std::string path = folder_ / "rowmill-XXXXXX";
  const Descriptor target(::mkostemp(path.data(), O_CLOEXEC));
  if (!target) throw Error::from_errno("cannot create a file in " + folder_.string());
  copies_.push_back(path);
  input.stream = named ? input.name : "standard input";
  copy_stream(named ? source.get() : STDIN_FILENO, input.stream, target.get(), path);
  input.name = path;
  if (input.format == unknown_export) input.format = export_format_of(path);
}

}  // namespace rowmill::command
