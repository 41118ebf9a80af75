#pragma once

#include <rowmill/bytes.hpp>

#include <cstdlib>
#include <new>
#include <string_view>
#include <utility>

namespace rowmill {

// Growing bytes that are never zeroed, with `copy_slack` writable bytes after the end. A move keeps
// pointers into it valid; growth does not.
class Buffer {
 public:
  Buffer() = default;
  explicit Buffer(size_t capacity) { reserve(capacity); }
  Buffer(Buffer&& other) noexcept { swap(other); }
  Buffer& operator=(Buffer&& other) noexcept {
    Buffer(std::move(other)).swap(*this);
    return *this;
  }
  ~Buffer() { std::free(begin_); }

  char* data() { return begin_; }
  const char* data() const { return begin_; }
  size_t size() const { return static_cast<size_t>(end_ - begin_); }
  bool empty() const { return end_ == begin_; }
  std::string_view view() const { return {begin_, size()}; }

  // Gives up the bytes, and makes room for about as many again.
  Buffer take() { return std::exchange(*this, Buffer(size() + size() / 8)); }

  void clear() { end_ = begin_; }
  void reserve(size_t capacity) {
    if (begin_ == nullptr || capacity > static_cast<size_t>(limit_ - begin_)) reallocate(capacity);
  }
  // New bytes are not initialised.
  void resize(size_t new_size) {
    reserve(new_size);
    end_ = begin_ + new_size;
  }

  // Adds `count` bytes for the caller to fill, and returns the first.
  [[gnu::always_inline]] char* extend(size_t count) {
    if (count >= static_cast<size_t>(limit_ - end_)) [[unlikely]] {
      reallocate(std::max(2 * size(), size() + count) + 1);
    }
    return std::exchange(end_, end_ + count);
  }
  // `bytes` must not lie in this buffer.
  [[gnu::always_inline]] void append(std::string_view bytes) { copy_with_slack(extend(bytes.size()), bytes); }
  template <class T>
  [[gnu::always_inline]] void append_value(const T& value) {
    store(extend(sizeof(T)), 0, value);
  }

 private:
  void swap(Buffer& other) noexcept {
    std::swap(begin_, other.begin_);
    std::swap(end_, other.end_);
    std::swap(limit_, other.limit_);
  }

  [[gnu::noinline]] void reallocate(size_t capacity) {
    const size_t kept = size();
    auto* moved = static_cast<char*>(std::realloc(begin_, capacity + copy_slack));
    if (moved == nullptr) throw std::bad_alloc();
    begin_ = moved;
    end_ = moved + kept;
    limit_ = moved + capacity;
  }

  char* begin_ = nullptr;
  char* end_ = nullptr;
  char* limit_ = nullptr;
};

}  // namespace rowmill
