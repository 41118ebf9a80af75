#include "kernel/wire/keys.hpp"

#include <fcntl.h>
#include <fmt/format.h>
#include <sys/stat.h>
#include <zmq.h>

#include <rowmill/error.hpp>

#include <array>
#include <sstream>

#include "kernel/base/descriptor.hpp"
#include "kernel/base/environment.hpp"

namespace rowmill::wire {
namespace {

constexpr size_t max_key_file_bytes = 4096;

using KeyText = std::array<char, key_characters + 1>;

std::string read_privately(const std::filesystem::path& file) {
  const Descriptor source = Descriptor::open(file, O_RDONLY);
  struct stat status{};
  if (::fstat(source.get(), &status) != 0) throw Error::from_errno("cannot read " + file.string());
  if (!S_ISDIR(status.st_mode) && (status.st_mode & (S_IRWXG | S_IRWXO)) != 0) {
    throw Error(ErrorCode::denied,
                fmt::format("others have access to the key file {0}; run: chmod 600 {0}", file.string()));
  }
  std::string text(max_key_file_bytes, '\0');
  const ssize_t size = TEMP_FAILURE_RETRY(::read(source.get(), text.data(), text.size()));
  if (size < 0) throw Error::from_errno("cannot read " + file.string());
  text.resize(static_cast<size_t>(size));
  return text;
}

}  // namespace

bool is_key(const std::string& text) {
  std::array<uint8_t, key_bytes> bytes{};
  return text.size() == key_characters && text.find('\0') == std::string::npos &&
         zmq_z85_decode(bytes.data(), text.c_str()) != nullptr;
}

KeyPair KeyPair::generate() {
  KeyText public_key{};
  KeyText secret_key{};
  if (zmq_curve_keypair(public_key.data(), secret_key.data()) != 0)
    throw Error::from_errno("cannot make a CURVE key");
  return {public_key.data(), secret_key.data()};
}

Keys Keys::read(const std::filesystem::path& file) {
  Keys keys;
  std::istringstream lines(read_privately(file));
  for (std::string line; std::getline(lines, line);) {
    std::istringstream words(line);
    std::string name;
    words >> name;
    if (name == "secret-key") words >> keys.own.secret_key;
    if (name == "server-key") words >> keys.server_key;
  }
  KeyText public_key{};
  if (!is_key(keys.own.secret_key) || !is_key(keys.server_key) ||
      zmq_curve_public(public_key.data(), keys.own.secret_key.c_str()) != 0) {
    throw Error(ErrorCode::invalid,
                file.string() + " is not a key file; `rowmill keygen` and `rowmill grant` write those");
  }
  keys.own.public_key = public_key.data();
  return keys;
}

Keys Keys::read_for_node(const std::filesystem::path& file) {
  Keys keys = read(file);
  if (keys.own.public_key != keys.server_key) {
    throw Error(ErrorCode::invalid,
                file.string() + " is a client's key file; a node needs the one of `rowmill keygen`");
  }
  return keys;
}

void Keys::write(const std::filesystem::path& file, std::string_view holder) const {
  const std::string text =
      fmt::format("# The rowmill key of {}. Keep it secret.\nsecret-key {}\nserver-key {}\n", holder,
                  own.secret_key, server_key);
  if (std::filesystem::exists(std::filesystem::symlink_status(file)))
    throw Error(ErrorCode::conflict, file.string() + " exists, and a key file is never overwritten");
  const Descriptor target = Descriptor::open(file, O_WRONLY | O_CREAT | O_EXCL);
  errno = ENOSPC;  // for a short write
  if (::write(target.get(), text.data(), text.size()) != std::ssize(text) || ::fsync(target.get()) != 0) {
    const Error failure = Error::from_errno("cannot write " + file.string());
    ::unlink(file.c_str());
    throw Error(failure);
  }
  Environment::system().sync_folder(std::filesystem::absolute(file).parent_path());
}

}  // namespace rowmill::wire
