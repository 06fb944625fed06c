#pragma once

#include <cstddef>
#include <memory>
#include <span>

namespace magicshot {

/// Rows of equal length, one after another. Copies share the same memory.
template <typename T>
class Table {
 public:
  Table() = default;
  Table(std::shared_ptr<T> data, std::size_t rows, std::size_t columns)
      : data_(std::move(data)), rows_(rows), columns_(columns) {}

  [[nodiscard]] std::size_t rows() const { return rows_; }
  /// Elements in a row: for packed bits, its bytes.
  [[nodiscard]] std::size_t columns() const { return columns_; }
  [[nodiscard]] T* data() const { return data_.get(); }
  [[nodiscard]] std::span<T> flat() const { return {data(), rows_ * columns_}; }
  [[nodiscard]] std::span<T> operator[](std::size_t row) const {
    return {data() + row * columns_, columns_};
  }

 private:
  std::shared_ptr<T> data_;
  std::size_t rows_ = 0;
  std::size_t columns_ = 0;
};

}  // namespace magicshot
