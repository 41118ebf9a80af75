#pragma once

#include <deque>
#include <functional>
#include <memory>
#include <string>
#include <string_view>
#include <vector>

#include "actors/daemon/node.hpp"
#include "actors/daemon/transfers.hpp"
#include "actors/engine/job_plan.hpp"

namespace rowmill::actors {

// What another node needs to get a job's files and plugins.
struct FileTicket {
  uint64_t id = 0;  // 0 if the job reads no file
  bool is_remote = false;
  bool streams_output = false;
  std::vector<uint64_t> holders;     // nodes, the supervising one first
  std::vector<std::string> plugins;  // content hashes: the job's, and then each format's
  ROWMILL_FIELDS(id, is_remote, streams_output, holders, plugins)
};

// One job's files on this node. They go with this object. Its calls may wait for the disk and for other
// nodes.
class JobFiles {
 public:
  explicit JobFiles(const Node& node) : node_(node) {}
  JobFiles(const JobFiles&) = delete;

  // On the node that supervises the job, one of these comes first.
  // Checks each path of the request, and takes the files that its client has uploaded or spooled.
  void admit(const wire::RunJob& request, const Reply& asker);
  // Fetches the files of a job that another node has supervised.
  void adopt(const wire::RunJob& request, const FileTicket& ticket);

  // Tells the plan where its files are.
  void lay_out(engine::JobPlan& plan) const;
  // Where the text output is to appear on this node. Empty for tables.
  const std::string& output_folder() const { return output_folder_; }
  // Whether every node reads its file in place.
  bool is_shared(const engine::Split& split) const;
  // In a cluster: copies the files to a second node, which keeps them until end(), or for some minutes after
  // this object has gone.
  FileTicket share(const engine::JobPlan& plan);
  // Call it once the job has ended for good, and before its client hears, which may then download the output.
  void end(bool succeeded);

  // On any other node: fetches the plugins, the side files and the files of this node's splits, unless they
  // are here, and makes the supervising node's plan name them.
  void localize(const FileTicket& ticket, engine::JobPlan& plan,
                const std::function<bool(const engine::Split&)>& is_mine);

  // Returns the path of a new file.
  std::string write(std::string_view content);
  // `message` with each copy called what the client calls its original.
  std::string with_stream_names(std::string message) const;

 private:
  const std::string& add_scratch_file();
  void take_spooled();
  void place_output();
  // What a plan calls it.
  std::string name_of(const wire::Location& source) const;
  void enter_tree(engine::JobPlan& plan) const;
  void open(const FileTicket& ticket);

  const Node& node_;
  wire::RunJob request_;
  std::optional<wire::Peer> client_;
  FileTicket ticket_;
  std::shared_ptr<FileSet> files_;  // null where workers find the client's files themselves
  std::deque<ScratchPath> scratch_files_;
  std::map<std::string, std::string> spooled_;  // where each copy of a stream is, by its name in the request
  std::string output_folder_;
  std::shared_ptr<const ScratchPath> streamed_output_;
  std::shared_ptr<const void> renewal_;  // of the second copy
  std::function<void()> drop_copies_;
  std::map<std::string, loader::PluginFile> plugins_;  // by hash
};

}  // namespace rowmill::actors
