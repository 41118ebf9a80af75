#include "kernel/loader/private_copy.hpp"

#include <fcntl.h>
#include <fmt/format.h>

#include <rowmill/error.hpp>
#include <rowmill/text.hpp>

#include <deque>

#include "kernel/base/checksum.hpp"
#include "kernel/base/environment.hpp"
#include "kernel/base/random.hpp"
#include "kernel/loader/bundle.hpp"

namespace rowmill::loader {
namespace {

namespace fs = std::filesystem;

constexpr uint64_t piece_bytes = 1 << 20;

struct TemporaryFiles {
  TemporaryFiles() = default;
  TemporaryFiles(const TemporaryFiles&) = delete;
  ~TemporaryFiles() {
    for (const fs::path& path : paths) ::unlink(path.c_str());
  }
  std::vector<fs::path> paths;
};

// The dynamic linker takes a library that is loaded already for one that is needed only if the soname fits.
// For any other the need is struck out, and the symbols are found since load_job makes them global.
void strike_out(const fs::path& library, const LibraryFile::Need& need) {
  if (LibraryFile(library).needs_versions_of(need)) {
    throw Error(ErrorCode::invalid, "the library " + quote(need.name) +
                                        " has symbol versions, so that name must be its soname; link it with "
                                        "-Wl,-soname, and then whatever uses it");
  }
  const Elf64_Dyn ignored{.d_tag = DT_CHECKSUM};
  const Descriptor file = Descriptor::open(library, O_WRONLY);
  if (::pwrite(file.get(), &ignored, sizeof ignored, static_cast<off_t>(need.offset)) != sizeof ignored)
    throw Error::from_errno("cannot write " + library.string());
}

class Copier {
 public:
  Copier(const fs::path& plugin, fs::path folder, FileStamps& sources)
      : neighbours_(plugin.parent_path()), folder_(std::move(folder)), sources_(sources) {
    Environment::system().make_folder(folder_);
    copy_file(plugin);
    file_.path = copies_.front().path;
    file_.origin = plugin;
    file_.lease = made_;
  }

  PluginFile with_libraries() {
    order_needs_of(copies_.front());
    for (size_t index = 1; index < copies_.size(); ++index) order(copies_[index]);
    return file_;
  }

 private:
  struct Copy {
    std::string name;
    fs::path path;
    LibraryFile::Links links;
    uint64_t checksum = 0;
    bool is_ordered = false;
  };

  void copy_file(const fs::path& path) {
    const FileStamp stamp = sources_[path] = FileStamp::of(path);
    const LibraryFile source(path);
    uint64_t offset = 0;
    for (const BundlePart& part : read_bundle_parts(source)) {
      if (offset == 0) {
        copy_part(source, offset, {path.filename(), part.size});
      } else {
        with_context("its library " + quote(part.name), [&] { copy_part(source, offset, part); });
      }
      offset += part.size;
    }
    // One that was replaced by a rename has been read whole.
    if (const FileStamp now = FileStamp::of(path); now.inode == stamp.inode && now != stamp)
      throw Error(ErrorCode::invalid, "it is being written; try again");
  }

  void copy_part(const LibraryFile& source, uint64_t offset, const BundlePart& part) {
    const fs::path path = made_->paths.emplace_back(folder_ / fmt::format("{:016x}.so", random_id()));
    const std::unique_ptr<WritableFile> target = Environment::system().create(path);
    uint64_t sum = 0;
    for (uint64_t done = 0; done < part.size; done += piece_bytes) {
      const std::string piece = source.read(offset + done, std::min(piece_bytes, part.size - done));
      sum = checksum(piece, sum);
      target->append(piece);
    }
    copies_.push_back({part.name, path, LibraryFile(path).links(), sum});
  }

  // Null for one that is left to the system.
  Copy* provider_of(const std::string& need) {
    const std::string name = fs::path(need).filename();
    for (Copy& copy : copies_) {
      if (copy.links.soname == need || (copy.name == name && &copy != &copies_.front())) return &copy;
    }
    const fs::path neighbour = neighbours_ / name;
    const FileStamp stamp = sources_[neighbour] = FileStamp::of(neighbour);
    if (!stamp.exists()) return nullptr;
    const size_t index = copies_.size();
    with_context("its library " + quote(name), [&] { copy_file(neighbour); });
    return &copies_[index];
  }

  // Last first, since on a linker's command line a library comes after those that use it.
  void order_needs_of(Copy& user) {
    user.is_ordered = true;
    for (auto need = user.links.needs.rbegin(); need != user.links.needs.rend(); ++need) {
      Copy* provider = provider_of(need->name);
      if (provider == nullptr) continue;
      if (provider->links.soname != need->name) strike_out(user.path, *need);
      order(*provider);
    }
  }

  // The same library under a second name, as a link gives it, is loaded once.
  void order(Copy& library) {
    if (library.is_ordered) return;
    const std::string& soname = library.links.soname;
    for (const Copy& other : copies_) {
      if (soname.empty() || !other.is_ordered || other.links.soname != soname) continue;
      if (other.checksum == library.checksum) return;
      throw Error(ErrorCode::invalid, fmt::format("{} and {} are both the library {}; give one of them",
                                                  quote(other.name), quote(library.name), quote(soname)));
    }
    order_needs_of(library);
    file_.libraries.push_back({library.path, library.name});
  }

  fs::path neighbours_;
  fs::path folder_;
  FileStamps& sources_;
  std::shared_ptr<TemporaryFiles> made_ = std::make_shared<TemporaryFiles>();
  std::deque<Copy> copies_;  // the plugin first
  PluginFile file_;
};

}  // namespace

PrivateCopy::PrivateCopy(const fs::path& plugin, const fs::path& folder) {
  file_ = Copier(plugin, folder, sources_).with_libraries();
  labels_ = read_labels(file_.path);
}

PluginFile PrivateCopy::file_of(const Label& label) const {
  if (!label.problem().empty()) throw Error(ErrorCode::invalid, label.problem());
  PluginFile file = file_;
  file.symbol = label.symbol;
  return file;
}

}  // namespace rowmill::loader
