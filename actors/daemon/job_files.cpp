#include "actors/daemon/job_files.hpp"

#include <absl/strings/str_replace.h>

#include "actors/daemon/plugin_spreader.hpp"
#include "kernel/base/environment.hpp"

namespace rowmill::actors {

namespace fs = std::filesystem;

void JobFiles::admit(const wire::RunJob& request, const Reply& asker) {
  request_ = request;
  if (node_.spreader != nullptr) node_.spreader->prepare(loader::PluginKind::job, request.job);
  ticket_.is_remote = asker.caller().is_remote;
  if (ticket_.is_remote) {
    std::vector<std::string> sources;
    for (const wire::Location* source : wire::file_sources(request_)) sources.push_back(source->name);
    client_ = asker.peer();
    Transfers::Claim claim = node_.transfers.claim(asker.peer(), request.token, request.directory, sources);
    files_ = std::move(claim.files);
    ticket_.streams_output = claim.streams_output;
    return Transfers::without_upload(claim.was_uploaded ? 0 : request.token, [this] { place_output(); });
  }
  take_spooled();
  if (node_.cluster != nullptr) {
    wire::FileLister lister(request.directory, node_.transfers.shared().paths());
    for (const wire::Location* source : wire::file_sources(request_))
      lister.add(source->name, name_of(*source));
    lister.add_programs(request);
    files_ = std::make_shared<FileSet>(lister);
  }
  place_output();
}

void JobFiles::take_spooled() {
  for (const wire::Location* source : wire::file_sources(request_)) {
    if (source->stream.empty()) continue;
    Environment::system().rename(node_.folder.run_folder() / "spool" / fs::path(source->name).filename(),
                                 spooled_[source->name] = add_scratch_file());
  }
}

// Only a client on this machine may have the folder anywhere.
void JobFiles::place_output() {
  if (request_.outputs.empty() || request_.outputs.front().format != "text") return;
  const fs::path asked = fs::path(request_.directory) / request_.outputs.front().name;
  if (ticket_.streams_output) {
    streamed_output_ = std::make_shared<ScratchPath>(node_.transfers.folder());
    output_folder_ = streamed_output_->path();
  } else if (ticket_.is_remote) {
    output_folder_ = node_.transfers.shared().place_for(asked);
  } else if (ticket_.holders.empty()) {
    output_folder_ = asked;
  } else {
    output_folder_ = with_context("the node that has the job's output folder was lost",
                                  [&] { return node_.transfers.shared().place_for(asked); });
  }
}

void JobFiles::lay_out(engine::JobPlan& plan) const {
  plan.directory = request_.directory;
  if (files_) enter_tree(plan);
  for (size_t index = 0; index < request_.inputs.size(); ++index) {
    const wire::Location& input = request_.inputs[index];
    if (input.format == "table") continue;
    plan.setup.inputs.at(index).name = name_of(input);
    if (!files_) continue;
    std::vector<FoundFile>& found = plan.inputs.at(index).files = {};
    for (const std::string& name : files_->list().sources.at(input.name))
      found.push_back({name, files_->list().files[files_->index_of(name)].bytes});
  }
  // Its programs find them in their folder.
  if (files_ && request_.job == "streaming") return;
  // By its listed path, since the name of a folder has not been checked as those of its files have.
  for (const auto& [name, file] : request_.side_files) {
    plan.setup.side_files[name] =
        files_ && !files_->root().empty()
            ? files_->root() + wire::listed_path(files_->list().directory, name_of(file))
            : name_of(file);
  }
}

void JobFiles::enter_tree(engine::JobPlan& plan) const {
  plan.setup.root = files_->root();
  plan.directory = files_->root() + files_->list().directory;
}

std::string JobFiles::name_of(const wire::Location& source) const {
  if (source.stream.empty() || source.format == "table") return source.name;
  if (files_) return files_->list().sources.at(source.name).front();
  const auto spooled = spooled_.find(source.name);
  return spooled == spooled_.end() ? source.name : spooled->second;
}

bool JobFiles::is_shared(const engine::Split& split) const {
  return files_ && !split.path.empty() && !files_->list().files[files_->index_of(split.path)].shared.empty();
}

void JobFiles::end(bool succeeded) {
  if (succeeded && streamed_output_)
    node_.transfers.offer(client_, request_.token, std::make_shared<FileSet>(std::move(streamed_output_)));
  if (drop_copies_) std::exchange(drop_copies_, {})();
}

std::string JobFiles::write(std::string_view content) {
  const std::string& path = add_scratch_file();
  Environment::system().create(path)->append(content);
  return path;
}

std::string JobFiles::with_stream_names(std::string message) const {
  if (files_) message = files_->with_original_names(std::move(message));
  if (streamed_output_) absl::StrReplaceAll({{output_folder_, request_.outputs.front().name}}, &message);
  const auto name_stream = [&](const wire::Location& source) {
    if (!source.stream.empty()) absl::StrReplaceAll({{name_of(source), source.stream}}, &message);
  };
  std::ranges::for_each(request_.inputs, name_stream);
  for (const auto& [name, file] : request_.side_files) name_stream(file);
  return message;
}

const std::string& JobFiles::add_scratch_file() {
  return scratch_files_.emplace_back(node_.transfers.folder()).path();
}

}  // namespace rowmill::actors
