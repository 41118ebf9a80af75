// Client::deploy.
#include <fcntl.h>
#include <sys/stat.h>

#include "client/library/client.hpp"
#include "kernel/base/random.hpp"

namespace rowmill::client {
namespace {

namespace fs = std::filesystem;

constexpr size_t piece_bytes = size_t{4} << 20;
constexpr int max_attempts = 4;
constexpr std::string_view interrupted = "the upload was interrupted; deploy it again";

// Read rather than mapped, since a build may be overwriting it.
class Source {
 public:
  explicit Source(const fs::path& path) : path_(path), file_(Descriptor::open(path, O_RDONLY | O_NONBLOCK)) {
    if (::fstat(file_.get(), &status_) != 0 || !S_ISREG(status_.st_mode))
      throw Error(ErrorCode::invalid, path.string() + " is not a file");
  }

  wire::DeployedFile describe() const { return {path_.filename(), static_cast<uint64_t>(status_.st_size)}; }

  // Adds to `piece` until that is full. Returns false if the file ended first.
  bool fill(Buffer& piece) {
    while (piece.size() < piece_bytes && offset_ < status_.st_size) {
      const size_t held = piece.size();
      const size_t wanted = std::min(piece_bytes - held, static_cast<size_t>(status_.st_size - offset_));
      const ssize_t count = TEMP_FAILURE_RETRY(::read(file_.get(), piece.extend(wanted), wanted));
      if (count < 0) throw Error::from_errno("cannot read " + path_.string());
      if (count == 0 || has_changed()) throw Error(ErrorCode::conflict, path_.string() + " is being written");
      piece.resize(held + static_cast<size_t>(count));
      offset_ += count;
    }
    return offset_ < status_.st_size;
  }

 private:
  bool has_changed() const {
    struct stat now{};
    return ::fstat(file_.get(), &now) != 0 || now.st_mtim.tv_sec != status_.st_mtim.tv_sec ||
           now.st_mtim.tv_nsec != status_.st_mtim.tv_nsec;
  }

  fs::path path_;
  Descriptor file_;
  struct stat status_{};
  off_t offset_ = 0;
};

wire::Deployed upload(Connection& connection, const fs::path& plugin,
                      const std::vector<fs::path>& libraries) {
  std::vector<Source> sources;
  sources.emplace_back(plugin);
  for (const fs::path& library : libraries) sources.emplace_back(library);
  wire::DeployPlugin request{.upload = random_id()};
  for (const Source& source : sources) request.files.push_back(source.describe());

  Buffer piece;
  const auto send = [&] {
    request.bytes = piece.view();
    wire::Deployed answer = connection.call(request);
    request.offset += piece.size();
    piece.clear();
    return answer;
  };
  for (Source& source : sources) {
    while (source.fill(piece)) send();
  }
  return send();
}

}  // namespace

// Deploying twice does no harm, so an upload whose node was lost starts again.
wire::Deployed Client::deploy(const fs::path& plugin, const std::vector<fs::path>& libraries) {
  for (int attempt = 1;; ++attempt) {
    try {
      return upload(connection(), plugin, libraries);
    } catch (const Error& error) {
      const bool is_lost =
          error.code() == ErrorCode::uncertain || std::string_view(error.what()).ends_with(interrupted);
      if (!is_lost || !is_remote() || attempt == max_attempts) throw;
    }
  }
}

}  // namespace rowmill::client
