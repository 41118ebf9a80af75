// Moving files between a client and a node that it reaches over TCP, and between nodes. A transfer is named
// by a random token, which for a job is that of its RunJob.
#pragma once

#include "kernel/wire/messages.hpp"

namespace rowmill::wire {

// Of one upload: files and the folders that hold them.
inline constexpr size_t max_listed_files = 100'000;
// Of the parts of one piece together, before compression.
inline constexpr size_t max_piece_bytes = size_t{1} << 20;
// In the error of a request whose node lacks the transfer that it names. The client may start again.
inline constexpr std::string_view lost_transfer = "this node has no transfer of that token";

struct SharedPathList {
  std::vector<std::string> paths;
  ROWMILL_MESSAGE("shared_paths", paths)
};

struct ListSharedPaths {
  using Reply = SharedPathList;
  ROWMILL_MESSAGE("list_shared_paths")
};

struct ListedFile {
  std::string path;    // absolute, with no "." or ".."
  uint64_t bytes = 0;  // 0 for a stream
  bool executable = false;
  std::string shared;  // where it lies under a shared path, and then it is not sent
  ROWMILL_FIELDS(path, bytes, executable, shared)
};

struct FileList {
  std::vector<ListedFile> files;
  std::string directory;  // that relative names start at
  // For each path that the request names, the names of its files, as the user would write them.
  std::map<std::string, std::vector<std::string>> sources;
  ROWMILL_MESSAGE("files", files, directory, sources)
};

struct FilePart {
  uint32_t file = 0;  // its index in the list
  uint64_t offset = 0;
  uint64_t bytes = 0;
  ROWMILL_FIELDS(file, offset, bytes)
};

enum class Codec : uint8_t { none = 0, lz4 = 1, zlib = 2 };

// The bytes of some parts, which follow each other.
struct Piece {
  Codec codec = Codec::none;
  std::string bytes;
  ROWMILL_MESSAGE("piece", codec, bytes)
};

// The upload is the session's. It ends with that, unless a job or an import has taken it.
struct BeginUpload {
  using Reply = Done;
  uint64_t token = 0;
  FileList list;
  bool streams_output = false;  // the job's output folder is to be downloaded
  ROWMILL_MESSAGE("begin_upload", token, list, streams_output)
};

// Many may be in flight. An empty file needs an empty part.
struct Upload {
  using Reply = Done;
  uint64_t token = 0;
  std::vector<FilePart> parts;
  Piece piece;
  ROWMILL_MESSAGE("upload", token, parts, piece)
};

// As ImportSnapshot, of a folder that is among the sources of an upload.
struct ImportUpload {
  using Reply = SnapshotName;
  uint64_t token = 0;
  std::string path;
  std::string snapshot;
  ROWMILL_MESSAGE("import_upload", token, path, snapshot)
};

// As ExportSnapshot, to be downloaded.
struct OfferSnapshot {
  using Reply = Done;
  uint64_t token = 0;
  std::string snapshot;
  ROWMILL_MESSAGE("offer_snapshot", token, snapshot)
};

// The files of a job's output folder or of a snapshot, all directly under "/".
struct BeginDownload {
  using Reply = FileList;
  uint64_t token = 0;
  ROWMILL_MESSAGE("begin_download", token)
};

struct Download {
  using Reply = Piece;
  uint64_t token = 0;
  std::vector<FilePart> parts;
  Codec codec = Codec::none;  // used where it helps
  ROWMILL_MESSAGE("download", token, parts, codec)
};

// Removes what is left of an upload or a download. Repeating it is harmless.
struct EndTransfer {
  using Reply = Done;
  uint64_t token = 0;
  ROWMILL_MESSAGE("end_transfer", token)
};

}  // namespace rowmill::wire
