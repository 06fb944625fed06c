#pragma once

#include <atomic>
#include <memory>

namespace magicshot {

/// A value that is made on first use, from any thread. No lock is held while it is made, so that
/// can be interrupted or forked; threads that race each make one, and the first to finish wins.
template <typename T>
class Lazy {
 public:
  Lazy() = default;
  Lazy(const Lazy&) = delete;
  Lazy& operator=(const Lazy&) = delete;
  ~Lazy() { delete value_.load(); }

  template <typename Make>
  const T& get(Make make) const {
    const T* value = value_.load();
    if (value != nullptr) return *value;
    auto made = std::make_unique<const T>(make());
    return value_.compare_exchange_strong(value, made.get()) ? *made.release() : *value;
  }

 private:
  mutable std::atomic<const T*> value_ = nullptr;
};

}  // namespace magicshot
