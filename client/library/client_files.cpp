#include "client/library/client_files.hpp"

#include <fmt/format.h>

#include "client/library/transfer.hpp"
#include "kernel/base/draft_folder.hpp"
#include "kernel/base/input_files.hpp"

namespace rowmill::client {
namespace {

namespace fs = std::filesystem;

constexpr int max_attempts = 4;

bool tells_of_loss(std::string_view message) {
  return message.find(wire::lost_transfer) != std::string_view::npos;
}

// The connection finds another node by itself, and that one tells of the loss.
template <class Work>
auto persist(Connection& connection, const JobObserver& observer, const Work& work) {
  for (int attempt = 1;; ++attempt) {
    Transfer transfer(connection, observer);
    try {
      return work(transfer);
    } catch (const Error& error) {
      if (attempt == max_attempts || !tells_of_loss(error.what())) throw;
      if (transfer.has_read_a_stream())
        throw error.within("a pipe cannot be read twice, so run this again; nothing was written");
    }
  }
}

wire::FileLister lister_for(Connection& connection, const std::string& directory) {
  return {fs::absolute(directory.empty() ? "." : directory), connection.call(wire::ListSharedPaths{}).paths};
}

// Gives each stream a name that no file has.
Transfer::Streams add_sources(wire::RunJob& job, wire::FileLister& files) {
  Transfer::Streams streams;
  for (wire::Location* source : wire::file_sources(job)) {
    const std::string path =
        source->name == "-" ? "-" : (fs::path(files.list().directory) / source->name).string();
    if (path != "-" && !names_a_stream(path)) {
      files.add(source->name);
      continue;
    }
    source->stream = path == "-" ? "standard input" : source->name;
    source->name = fmt::format("/.rowmill-stream-{:06}", streams.size());
    streams[files.add_stream(source->name)] = path;
  }
  files.add_programs(job);
  return streams;
}

bool writes_text(const wire::RunJob& job) {
  return !job.outputs.empty() && job.outputs.front().format == "text";
}

// Returns the folder to download the output into, if any.
std::optional<fs::path> place_output(wire::RunJob& job, const wire::FileLister& files, bool detaches) {
  if (!writes_text(job)) return std::nullopt;
  std::string& name = job.outputs.front().name;
  if (const std::string shared = files.shared_name(name); !shared.empty()) {
    if (shared != wire::listed_path(job.directory, name)) name = shared;
    return std::nullopt;
  }
  if (detaches) {
    throw Error(ErrorCode::invalid,
                fmt::format("a detached job cannot write to {}, which would have to be "
                            "downloaded; wait for the job, or write to a table or under a "
                            "shared path",
                            name));
  }
  fs::path folder = fs::path(job.directory) / name;
  const DraftFolder trial(folder);
  return folder;
}

}  // namespace

wire::JobStatus run_remotely(Connection& connection, const wire::RunJob& job, bool detaches,
                             const JobObserver& observer, const Launch& launch) {
  return persist(connection, observer, [&](Transfer& transfer) {
    wire::RunJob request = job;
    wire::FileLister files = lister_for(connection, job.directory);
    request.directory = files.list().directory;
    const Transfer::Streams streams = add_sources(request, files);
    const std::optional<fs::path> folder = place_output(request, files, detaches);
    if (writes_text(request) || !files.list().files.empty()) {
      transfer.upload(files, streams, folder.has_value());
      request.token = transfer.token();
    }
    const wire::JobStatus status = launch(request);
    if (status.state == wire::JobState::failed && tells_of_loss(status.error))
      throw Error(ErrorCode::conflict, status.error);
    if (folder && status.state == wire::JobState::succeeded) transfer.download(*folder);
    return status;
  });
}

void export_remotely(Connection& connection, const std::string& snapshot, const fs::path& folder) {
  persist(connection, {}, [&](Transfer& transfer) {
    if (const std::string shared = lister_for(connection, "/").shared_name(folder); !shared.empty()) {
      connection.call(wire::ExportSnapshot{snapshot, shared});
      return;
    }
    {
      const DraftFolder trial(folder);
    }
    connection.call(wire::OfferSnapshot{transfer.token(), snapshot});
    transfer.download(folder);
  });
}

std::string import_remotely(Connection& connection, const fs::path& folder, const std::string& snapshot) {
  if (!fs::exists(folder / "snapshot"))
    throw Error(ErrorCode::not_found, folder.string() + " is not a folder that `snapshot export` wrote");
  const std::string path = fs::canonical(folder);
  return persist(connection, {}, [&](Transfer& transfer) {
    wire::FileLister files = lister_for(connection, "/");
    files.add(path);
    transfer.upload(files, {}, false);
    return connection.call(wire::ImportUpload{transfer.token(), path, snapshot}).snapshot;
  });
}

}  // namespace rowmill::client
