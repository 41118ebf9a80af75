#include "actors/cluster/file_exchange.hpp"

#include <fcntl.h>
#include <fmt/format.h>

#include "kernel/base/descriptor.hpp"
#include "kernel/base/random.hpp"
#include "storage/attempt.hpp"

namespace rowmill::cluster {

namespace {

namespace fs = std::filesystem;

constexpr size_t piece_bytes = size_t{512} << 10;
constexpr size_t pieces_in_flight = 4;

struct FilePiece {
  std::string_view bytes;
  uint64_t file_size = 0;
  ROWMILL_MESSAGE("file_piece", bytes, file_size)
};

struct ReadFilePiece {
  using Reply = FilePiece;
  std::string path;
  uint64_t offset = 0;
  ROWMILL_MESSAGE("read_file_piece", path, offset)
};

void send_piece(const fs::path& folder, const ReadFilePiece& request, const Answer& answer) {
  const fs::path path = fs::path(request.path).lexically_normal();
  if (path.empty() || path.is_absolute() || *path.begin() == "..")
    throw Error(ErrorCode::denied, quote(request.path) + " is not in the store's folder");
  // Read rather than mapped, since a plugin's owner may overwrite it meanwhile.
  const Descriptor file = Descriptor::open(folder / path, O_RDONLY | O_NONBLOCK);
  Buffer bytes(piece_bytes);
  const off_t size = ::lseek(file.get(), 0, SEEK_END);
  const ssize_t count = ::pread(file.get(), bytes.data(), piece_bytes, static_cast<off_t>(request.offset));
  if (size < 0 || count < 0) throw Error::from_errno("cannot read " + (folder / path).string());
  answer.send(FilePiece{{bytes.data(), static_cast<size_t>(count)}, static_cast<uint64_t>(size)});
}

}  // namespace

FileExchange::FileExchange(fs::path folder, Peers& peers, TaskPool& pool)
    : folder_(std::move(folder)), peers_(peers) {
  peers.serve<ReadFilePiece>([this, &pool](const ReadFilePiece& request, const Answer& answer) {
    pool.post([this, request, answer] {
      if (const auto failure = storage::attempt([&] { send_piece(folder_, request, answer); }))
        answer.fail(*failure);
    });
  });
}

void FileExchange::fetch(NodeId node, const fs::path& source, const fs::path& target, bool durable) const {
  Environment& files = Environment::system();
  const fs::path draft = target.parent_path() / fmt::format(".part-{:016x}", random_id());
  const std::optional<Error> failure = storage::attempt([&] {
    const std::unique_ptr<WritableFile> file = files.create(draft);
    std::deque<std::future<Outcome<FilePiece>>> coming;
    uint64_t size = 1;
    for (uint64_t asked = 0; asked < size || !coming.empty(); coming.pop_front()) {
      for (; asked < size && coming.size() < pieces_in_flight; asked += piece_bytes)
        coming.push_back(peers_.send(node, ReadFilePiece{source, asked}));
      const Outcome<FilePiece> piece = coming.front().get();
      if (piece.failure) throw Error(*piece.failure);
      size = piece.reply.file_size;
      file->append(piece.reply.bytes);
      if (durable) file->start_writeback();
    }
    if (durable) file->sync();
    files.rename(draft, target);
  });
  if (!failure) return;
  files.remove(draft);
  throw failure->within("cannot copy " + source.filename().string() + " from another node");
}

}  // namespace rowmill::cluster
