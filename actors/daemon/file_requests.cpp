#include "actors/daemon/file_requests.hpp"

#include "actors/daemon/courier.hpp"
#include "actors/daemon/transfers.hpp"

namespace rowmill::actors {
namespace {

using Client = const wire::Peer&;

wire::SharedPathList answer(const Node& node, Client /*client*/, const wire::ListSharedPaths& /*request*/) {
  return {node.transfers.shared().paths()};
}

wire::Done answer(const Node& node, Client client, const wire::BeginUpload& request) {
  node.transfers.begin(client, request);
  return {};
}

wire::Done answer(const Node& node, Client client, const wire::Upload& request) {
  node.transfers.write(client, request);
  return {};
}

Courier& courier_of(const Node& node) {
  if (node.courier == nullptr) Transfers::fail_lost();
  return *node.courier;
}

wire::FileList answer(const Node& node, Client /*client*/, const wire::BeginDownload& request) {
  const std::shared_ptr<FileSet> files = node.transfers.find_offer(request.token);
  return files ? files->list() : courier_of(node).relay(request);
}

wire::Piece answer(const Node& node, Client /*client*/, const wire::Download& request) {
  const std::shared_ptr<FileSet> files = node.transfers.find_offer(request.token);
  return files ? files->read(request.parts, request.codec) : courier_of(node).relay(request);
}

wire::Done answer(const Node& node, Client client, const wire::EndTransfer& request) {
  node.transfers.end(client, request.token);
  if (node.courier != nullptr) node.courier->relay(request);
  return {};
}

wire::Done answer(const Node& node, Client client, const wire::OfferSnapshot& request) {
  const auto folder = std::make_shared<ScratchPath>(node.transfers.folder());
  node.snapshots.export_to(request.snapshot, folder->path());
  node.transfers.offer(client, request.token, std::make_shared<FileSet>(folder));
  return {};
}

wire::SnapshotName answer(const Node& node, Client client, const wire::ImportUpload& request) {
  const std::shared_ptr<FileSet> files =
      node.transfers.claim(client, request.token, "/", {request.path}).files;
  try {
    const std::string folder = files->root() + wire::listed_path(files->list().directory, request.path);
    return {node.snapshots.import_from(folder, request.snapshot)};
  } catch (const Error& error) {
    throw Error(error.code(), files->with_original_names(error.what()));
  }
}

wire::SnapshotName answer(const Node& node, Client client, const wire::ImportSnapshot& request) {
  return answer(node, client, wire::ImportUpload{0, request.path, request.snapshot});
}

wire::Done answer(const Node& node, Client /*client*/, const wire::ExportSnapshot& request) {
  node.snapshots.export_to(request.snapshot, node.transfers.shared().place_for(request.path));
  return {};
}

template <class... Requests>
bool answer_one_of(const Node& node, const wire::Frame& frame, const Reply& reply) {
  return ((frame.is<Requests>() && (reply.send(answer(node, reply.peer(), frame.as<Requests>())), true)) ||
          ...);
}

}  // namespace

bool transfer_files(const Node& node, const wire::Frame& frame, const Reply& reply) {
  using namespace wire;
  return answer_one_of<Upload, Download, ListSharedPaths, BeginUpload, BeginDownload, EndTransfer,
                       OfferSnapshot, ImportUpload>(node, frame, reply) ||
         (reply.caller().is_remote && answer_one_of<ImportSnapshot, ExportSnapshot>(node, frame, reply));
}

}  // namespace rowmill::actors
