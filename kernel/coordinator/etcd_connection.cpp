#include "kernel/coordinator/etcd_connection.hpp"

#include <curl/curl.h>
#include <dlfcn.h>
#include <fmt/format.h>

#include <array>
#include <rowmill/error.hpp>
#include <utility>

namespace rowmill {
namespace {

using Clock = std::chrono::steady_clock;

constexpr long connect_milliseconds = 1000;
constexpr int poll_milliseconds = 250;

void* find_in_curl(const char* name) {
  static void* const library = ::dlopen("libcurl.so.4", RTLD_NOW | RTLD_LOCAL);
  void* const function = library == nullptr ? nullptr : ::dlsym(library, name);
  if (function == nullptr) {
    throw Error(ErrorCode::failed, "a cluster needs libcurl.so.4, which cannot be loaded; install libcurl4");
  }
  return function;
}

struct Curl {
// NOLINTBEGIN(bugprone-macro-parentheses): the argument is a name
#define ROWMILL_CURL(name) \
  decltype(&::curl_##name) name = reinterpret_cast<decltype(&::curl_##name)>(find_in_curl("curl_" #name))
  // NOLINTEND(bugprone-macro-parentheses)
  ROWMILL_CURL(global_init);
  ROWMILL_CURL(easy_init);
  ROWMILL_CURL(easy_setopt);
  ROWMILL_CURL(easy_strerror);
  ROWMILL_CURL(easy_cleanup);
  ROWMILL_CURL(multi_init);
  ROWMILL_CURL(multi_add_handle);
  ROWMILL_CURL(multi_perform);
  ROWMILL_CURL(multi_poll);
  ROWMILL_CURL(multi_wakeup);
  ROWMILL_CURL(multi_info_read);
  ROWMILL_CURL(multi_remove_handle);
  ROWMILL_CURL(multi_cleanup);
  ROWMILL_CURL(slist_append);
  ROWMILL_CURL(slist_free_all);
#undef ROWMILL_CURL
  CURLcode started = global_init(CURL_GLOBAL_DEFAULT);
};

const Curl& curl() {
  static const Curl functions;
  return functions;
}

struct Transfer {
  EtcdConnection::Response response;
  Clock::time_point last_heard = Clock::now();
};

size_t receive(const char* bytes, size_t /*one*/, size_t size, void* context) {
  auto& transfer = *static_cast<Transfer*>(context);
  transfer.response.body.append(bytes, size);
  transfer.last_heard = Clock::now();
  return size;
}

// Left to itself, libcurl sends a request again if a connection that it has reused breaks.
int allow_one_sending(void* context, char* /*host*/, char* /*own_host*/, int /*port*/, int /*own_port*/) {
  const bool again = std::exchange(static_cast<Transfer*>(context)->response.was_sent, true);
  return again ? CURL_PREREQFUNC_ABORT : CURL_PREREQFUNC_OK;
}

}  // namespace

struct EtcdConnection::Handles {
  template <class Value>
  void set(CURLoption option, Value value) const {
    if (const CURLcode code = curl().easy_setopt(easy.get(), option, value); code != CURLE_OK) {
      throw Error(ErrorCode::failed, fmt::format("cannot set up libcurl: {}", curl().easy_strerror(code)));
    }
  }

  std::array<char, CURL_ERROR_SIZE> reason{};
  std::unique_ptr<CURLM, decltype(Curl::multi_cleanup)> multi{curl().multi_init(), curl().multi_cleanup};
  std::unique_ptr<CURL, decltype(Curl::easy_cleanup)> easy{curl().easy_init(), curl().easy_cleanup};
};

EtcdConnection::EtcdConnection(const EtcdSettings& settings, std::stop_token closed)
    : handles_(std::make_unique<Handles>()), closed_(std::move(closed)) {
  const Handles& handles = *handles_;
  handles.set(CURLOPT_PROXY, "");
  handles.set(CURLOPT_PROTOCOLS_STR, "http,https");
  handles.set(CURLOPT_HTTP_VERSION, long{CURL_HTTP_VERSION_1_1});
  handles.set(CURLOPT_NOSIGNAL, 1L);
  handles.set(CURLOPT_CONNECTTIMEOUT_MS, connect_milliseconds);
  handles.set(CURLOPT_ERRORBUFFER, handles_->reason.data());
  handles.set(CURLOPT_WRITEFUNCTION, &receive);
  handles.set(CURLOPT_PREREQFUNCTION, &allow_one_sending);
  if (!settings.ca_file.empty()) {
    handles.set(CURLOPT_CAINFO, settings.ca_file.c_str());
    handles.set(CURLOPT_CAPATH, nullptr);  // or else the system's authorities are trusted too
  }
  if (!settings.certificate_file.empty()) handles.set(CURLOPT_SSLCERT, settings.certificate_file.c_str());
  if (!settings.key_file.empty()) handles.set(CURLOPT_SSLKEY, settings.key_file.c_str());
}

EtcdConnection::~EtcdConnection() = default;

EtcdConnection::Response EtcdConnection::post(const Request& request) {
  Handles& handles = *handles_;
  CURLM* const multi = handles.multi.get();
  const std::unique_ptr<curl_slist, decltype(Curl::slist_free_all)> headers(
      curl().slist_append(nullptr, "Grpc-Metadata-Hasleader: true"), curl().slist_free_all);
  curl().slist_append(headers.get(), "Content-Type: application/json");
  curl().slist_append(headers.get(), "Expect:");
  if (!request.token.empty()) curl().slist_append(headers.get(), ("Authorization: " + request.token).c_str());

  Transfer transfer;
  handles.reason[0] = '\0';
  handles.set(CURLOPT_URL, request.url.c_str());
  handles.set(CURLOPT_HTTPHEADER, headers.get());
  handles.set(CURLOPT_POSTFIELDS, request.body.c_str());
  handles.set(CURLOPT_WRITEDATA, &transfer);
  handles.set(CURLOPT_PREREQDATA, &transfer);

  curl().multi_add_handle(multi, handles.easy.get());
  const auto remove = [multi](CURL* easy) { curl().multi_remove_handle(multi, easy); };
  const std::unique_ptr<CURL, decltype(remove)> added(handles.easy.get(), remove);
  const auto wake = [multi] { curl().multi_wakeup(multi); };
  const std::stop_callback on_close(closed_, wake);
  const std::stop_callback on_stop(request.stop, wake);

  const auto run = [&]() -> std::string {
    while (!closed_.stop_requested() && !request.stop.stop_requested()) {
      int count = 0;
      curl().multi_perform(multi, &count);
      if (request.stream && !request.stream(transfer.response.body)) break;
      if (const CURLMsg* const end = curl().multi_info_read(multi, &count)) {
        const CURLcode code = end->data.result;
        if (code == CURLE_OK) return "";
        if (code == CURLE_ABORTED_BY_CALLBACK) return "the connection broke";
        return handles.reason[0] != '\0' ? handles.reason.data() : curl().easy_strerror(code);
      }
      const auto left =
          std::chrono::ceil<std::chrono::milliseconds>(transfer.last_heard - Clock::now()) + request.patience;
      if (left.count() <= 0) return fmt::format("no answer in {} ms", request.patience.count());
      curl().multi_poll(multi, nullptr, 0,
                        static_cast<int>(std::min<int64_t>(left.count(), poll_milliseconds)), nullptr);
    }
    return "the request was given up";
  };
  transfer.response.failure = run();
  return std::move(transfer.response);
}

}  // namespace rowmill
