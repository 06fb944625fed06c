#pragma once

#include <sys/mman.h>

#include <cstdint>
#include <cstdlib>
#include <memory>
#include <new>

#include "magicshot/table.h"

namespace magicshot {

/// The memory of a Table while its number of rows is not yet known. It is never zeroed, and the
/// allocator grows a large block without copying it.
template <typename T>
class GrowingTable {
 public:
  explicit GrowingTable(std::size_t columns) : columns_(columns) {}

  [[nodiscard]] std::size_t row_bytes() const { return columns_ * sizeof(T); }
  /// Null when there are no columns.
  [[nodiscard]] T* row(std::size_t index) const {
    return columns_ == 0 ? nullptr : data_.get() + index * columns_;
  }

  void resize(std::size_t rows) {
    if (rows == rows_ && data_) return;
    const std::size_t bytes = rows * row_bytes();
    void* const moved = std::realloc(data_.get(), std::max<std::size_t>(bytes, 1));
    if (moved == nullptr) throw std::bad_alloc();
    static_cast<void>(data_.release());
    data_.reset(static_cast<T*>(moved));
    if (rows > rows_) ask_for_huge_pages(bytes);
    rows_ = rows;
  }

  Table<T> finish(std::size_t rows) && {
    resize(rows);
    return {std::move(data_), rows, columns_};
  }

 private:
  struct Free {
    void operator()(T* memory) const { std::free(memory); }
  };

  // Faulting in small pages can take longer than sampling the rows that fill them.
  void ask_for_huge_pages([[maybe_unused]] std::size_t bytes) const {
#ifdef MADV_HUGEPAGE
    constexpr std::size_t kPage = 4096;
    if (bytes < 1024 * kPage) return;
    const std::size_t offset = reinterpret_cast<std::uintptr_t>(data_.get()) % kPage;
    madvise(reinterpret_cast<char*>(data_.get()) - offset, bytes + offset, MADV_HUGEPAGE);
#endif
  }

  std::unique_ptr<T, Free> data_;
  std::size_t columns_;
  std::size_t rows_ = 0;
};

}  // namespace magicshot
