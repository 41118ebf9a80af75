// The cells of one row, packed into one string of bytes: how a whole row reaches a job, and how a job can
// pass one on. Each is a CellHeader, and then its family, qualifier and value.
#pragma once

#include <rowmill/buffer.hpp>
#include <rowmill/cell_kind.hpp>
#include <rowmill/error.hpp>
#include <rowmill/types.hpp>

#include <cstddef>
#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

namespace rowmill {

// It points into memory that something else owns.
struct Cell {
  std::string_view family;
  std::string_view qualifier;
  std::string_view value;
  int64_t timestamp = ROWMILL_NOW;
  CellKind kind = CellKind::put;

  // The value as a number or a bool. Throws if it has another width.
  template <class T>
  T as() const {
    if (value.size() == sizeof(T)) return from_stored<T>(value.data());
    throw Error(ErrorCode::invalid, "column " + quote(std::string(family).append(":").append(qualifier)) +
                                        " holds " + quote(value) + ", which is not of type " +
                                        std::string(type_name(type_of<T>())));
  }
};

namespace detail {

struct [[gnu::packed]] CellHeader {
  int64_t timestamp;
  uint32_t value_size;
  uint32_t qualifier_size;
  uint8_t family_size;
  CellKind kind;
};

}  // namespace detail

inline void append_cell(Buffer& cells, const Cell& cell) {
  if (cell.family.size() > UINT8_MAX)
    throw Error(ErrorCode::invalid, quote(cell.family) + " is too long to be a family's name");
  cells.append_value(detail::CellHeader{cell.timestamp, static_cast<uint32_t>(cell.value.size()),
                                        static_cast<uint32_t>(cell.qualifier.size()),
                                        static_cast<uint8_t>(cell.family.size()), cell.kind});
  cells.append(cell.family);
  cells.append(cell.qualifier);
  cells.append(cell.value);
}

// A view of what append_cell wrote. A table's cells are puts, by column and then newest first.
class Cells {
 public:
  class Iterator {
   public:
    using value_type = Cell;
    using difference_type = std::ptrdiff_t;

    Iterator() = default;
    explicit Iterator(const char* at) : at_(at) {}
    Cell operator*() const {
      const auto header = load<detail::CellHeader>(at_);
      const char* family = at_ + sizeof header;
      const char* qualifier = family + header.family_size;
      return {{family, header.family_size},
              {qualifier, header.qualifier_size},
              {qualifier + header.qualifier_size, header.value_size},
              header.timestamp,
              header.kind};
    }
    Iterator& operator++() {
      const std::string_view value = (**this).value;
      at_ = value.data() + value.size();
      return *this;
    }
    Iterator operator++(int) { return std::exchange(*this, ++Iterator(*this)); }
    bool operator==(const Iterator&) const = default;

   private:
    const char* at_ = nullptr;
  };

  Cells() = default;
  explicit Cells(std::string_view packed) : packed_(packed) {}

  Iterator begin() const { return Iterator(packed_.data()); }
  Iterator end() const { return Iterator(packed_.data() + packed_.size()); }
  bool empty() const { return packed_.empty(); }
  std::string_view packed() const { return packed_; }

  // The first cell of that column, which from a table is its newest.
  std::optional<Cell> find(std::string_view family, std::string_view qualifier) const {
    for (const Cell cell : *this) {
      if (cell.qualifier == qualifier && cell.family == family) return cell;
    }
    return std::nullopt;
  }

 private:
  std::string_view packed_;
};

}  // namespace rowmill
