#include "kernel/loader/library_file.hpp"

#include <fcntl.h>
#include <sys/stat.h>

#include <rowmill/bytes.hpp>
#include <rowmill/error.hpp>

// This program's own header, which the linker provides.
extern "C" const Elf64_Ehdr own_elf_header asm("__ehdr_start") __attribute__((visibility("hidden")));

namespace rowmill::loader {
namespace {

[[noreturn]] void fail_damaged() { throw Error(ErrorCode::invalid, "the library is cut off or damaged"); }

}  // namespace

std::string text_at(std::string_view bytes, uint64_t offset) {
  bytes.remove_prefix(std::min<uint64_t>(offset, bytes.size()));
  return std::string(bytes.substr(0, bytes.find('\0')));
}

LibraryFile::LibraryFile(const std::filesystem::path& path)
    : file_(::open(path.c_str(), O_RDONLY | O_CLOEXEC | O_NONBLOCK)) {
  struct stat status{};
  if (!file_ || ::fstat(file_.get(), &status) != 0) throw Error::from_errno("cannot open it");
  size_ = static_cast<uint64_t>(status.st_size);

  const auto header =
      size_ < sizeof(Elf64_Ehdr) ? Elf64_Ehdr{} : load<Elf64_Ehdr>(read(0, sizeof(Elf64_Ehdr)).data());
  if (!bytes_of(header).starts_with(ELFMAG) || header.e_ident[EI_CLASS] != ELFCLASS64 ||
      header.e_type != ET_DYN) {
    throw Error(ErrorCode::invalid, "it is not a 64-bit shared library");
  }
  if (header.e_machine != own_elf_header.e_machine)
    throw Error(ErrorCode::invalid, "it was built for another kind of processor");

  // The section headers come last in the file, so a half-copied library fails here.
  const std::string table = read(header.e_shoff, header.e_shnum * sizeof(Elf64_Shdr));
  for (size_t index = 0; index < header.e_shnum; ++index)
    sections_.push_back(load<Elf64_Shdr>(table.data(), index));
  section_names_ = content(header.e_shstrndx);
}

std::string LibraryFile::read(uint64_t offset, uint64_t size) const {
  if (offset > size_ || size > size_ - offset) fail_damaged();
  std::string bytes(size, '\0');
  for (uint64_t done = 0; done < size;) {
    const ssize_t count = TEMP_FAILURE_RETRY(
        ::pread(file_.get(), bytes.data() + done, size - done, static_cast<off_t>(offset + done)));
    if (count < 0) throw Error::from_errno("cannot read it");
    if (count == 0) fail_damaged();
    done += static_cast<uint64_t>(count);
  }
  return bytes;
}

std::string LibraryFile::content(size_t section) const {
  if (section >= sections_.size()) fail_damaged();
  return read(sections_[section].sh_offset, sections_[section].sh_size);
}

std::string LibraryFile::section(std::string_view name) const {
  for (size_t index = 0; index < sections_.size(); ++index) {
    if (text_at(section_names_, sections_[index].sh_name) == name) return content(index);
  }
  return {};
}

LibraryFile::Links LibraryFile::links() const {
  const auto dynamic = std::ranges::find(sections_, Elf64_Word{SHT_DYNAMIC}, &Elf64_Shdr::sh_type);
  if (dynamic == sections_.end()) fail_damaged();
  const std::string entries = read(dynamic->sh_offset, dynamic->sh_size);
  const std::string names = content(dynamic->sh_link);
  Links links;
  for (size_t index = 0; index < entries.size() / sizeof(Elf64_Dyn); ++index) {
    const auto entry = load<Elf64_Dyn>(entries.data(), index);
    if (entry.d_tag == DT_NULL) break;
    if (entry.d_tag == DT_SONAME) links.soname = text_at(names, entry.d_un.d_val);
    if (entry.d_tag == DT_NEEDED)
      links.needs.push_back({text_at(names, entry.d_un.d_val), dynamic->sh_offset + index * sizeof entry});
  }
  return links;
}

bool LibraryFile::needs_versions_of(const Need& need) const {
  const std::string entries = section(".gnu.version_r");
  const std::string names = section(".dynstr");
  for (size_t offset = 0; offset + sizeof(Elf64_Verneed) <= entries.size();) {
    const auto entry = load<Elf64_Verneed>(entries.data() + offset);
    if (text_at(names, entry.vn_file) == need.name) return true;
    if (entry.vn_next == 0) break;
    offset += entry.vn_next;
  }
  return false;
}

}  // namespace rowmill::loader
