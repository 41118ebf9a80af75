#include "client/library/transfer.hpp"

#include <fcntl.h>

#include "kernel/base/draft_folder.hpp"

namespace rowmill::client {

namespace fs = std::filesystem;

Transfer::Transfer(Connection& connection, JobObserver observer)
    : connection_(connection), observer_(std::move(observer)), token_(random_id()) {}

Transfer::~Transfer() {
  try {
    if (!activity_.empty() && !connection_.lost()) connection_.send(wire::EndTransfer{token_});
  } catch (const std::exception&) {  // NOLINT(bugprone-empty-catch): it has ended with the session
  }
}

void Transfer::upload(const wire::FileLister& files, const Streams& streams, bool streams_output) {
  const wire::FileList& list = files.list();
  const std::vector<wire::Parts> pieces = wire::cut_into_pieces(
      list, [&](uint32_t file) { return list.files[file].shared.empty() && !streams.contains(file); });
  begin_progress("uploading", pieces);
  connection_.call(wire::BeginUpload{token_, list, streams_output});
  for (const wire::Parts& parts : pieces)
    send(parts, wire::read_piece(list, parts, wire::Codec::lz4,
                                 [&](uint32_t file) { return files.origins()[file]; }));
  for (const auto& [file, name] : streams) send_stream(file, name);
  for (; !unanswered_.empty(); unanswered_.pop_front())
    unanswered_.front().wait({[this] { stop_if_asked(); }});
}

void Transfer::send(const wire::Parts& parts, wire::Piece piece) {
  for (; unanswered_.size() >= wire::pieces_in_flight; unanswered_.pop_front())
    unanswered_.front().wait({[this] { stop_if_asked(); }});
  unanswered_.push_back(connection_.send(wire::Upload{token_, parts, std::move(piece)}));
  advance(parts);
}

void Transfer::send_stream(uint32_t file, const std::string& name) {
  const Descriptor named = name == "-" ? Descriptor() : Descriptor::open(name, O_RDONLY);
  has_read_a_stream_ = true;
  for (uint64_t offset = 0, size = wire::max_piece_bytes; size == wire::max_piece_bytes; offset += size) {
    std::string bytes(wire::max_piece_bytes, '\0');
    size = 0;
    for (ssize_t count = -1; count != 0 && size < bytes.size();) {
      count = ::read(named ? named.get() : STDIN_FILENO, bytes.data() + size, bytes.size() - size);
      if (count < 0 && errno != EINTR)
        throw Error::from_errno("cannot read " + (named ? name : "standard input"));
      // Ctrl-C also ends the stream's writer, and that end must not pass for the end of the data.
      stop_if_asked();
      size += static_cast<uint64_t>(std::max<ssize_t>(count, 0));
    }
    bytes.resize(size);
    send({{file, offset, size}}, wire::compress(std::move(bytes), wire::Codec::lz4));
  }
}

void Transfer::download(const fs::path& new_folder) {
  activity_ = "downloading";
  const wire::FileList list = connection_.call(wire::BeginDownload{token_});
  DraftFolder draft(new_folder);
  const auto path_of = [&](uint32_t file) {
    return draft.path() / fs::path(list.files[file].path).filename();
  };
  const std::vector<wire::Parts> pieces = wire::cut_into_pieces(list, [](uint32_t /*file*/) { return true; });
  begin_progress(activity_, pieces);
  const auto ask = [&](const wire::Parts& parts) {
    return [this, coming = connection_.send(wire::Download{token_, parts, wire::Codec::lz4})]() mutable {
      return coming.wait({[this] { stop_if_asked(); }});
    };
  };
  wire::fetch_pieces(pieces, ask, [&](const wire::Parts& parts, const wire::Piece& piece) {
    wire::write_piece(list, parts, piece, path_of);
    advance(parts);
  });
  for (uint32_t file = 0; file < list.files.size(); ++file)
    Environment::system().reopen(path_of(file), list.files[file].bytes)->sync();
  draft.publish();
}

void Transfer::begin_progress(std::string_view activity, const std::vector<wire::Parts>& pieces) {
  activity_ = activity;
  progress_ = {};
  for (const wire::Parts& parts : pieces) {
    for (const wire::FilePart& part : parts) progress_.total += part.bytes;
  }
}

void Transfer::advance(const wire::Parts& parts) {
  stop_if_asked();
  for (const wire::FilePart& part : parts) progress_.done += part.bytes;
  if (observer_.transfer && progress_.done <= progress_.total) observer_.transfer(activity_, progress_);
}

void Transfer::stop_if_asked() const {
  if (observer_.should_kill && observer_.should_kill())
    throw Error(ErrorCode::failed, "interrupted while " + std::string(activity_) + "; nothing was written");
}

}  // namespace rowmill::client
