// A hash map from keys of a fixed number of words. A key lies beside its value, so a look-up
// touches one place in memory, and that place can be fetched ahead.
#pragma once

#include <algorithm>
#include <cstring>
#include <type_traits>
#include <utility>

#include "base/aligned_vector.h"
#include "portable/prelude.h"

namespace magicshot {

/// Where a call takes `words`, it is the length of a key, which may be a compile-time constant.
template <typename Value>
class WordMap {
  static_assert(std::is_trivially_copyable_v<Value> && sizeof(Value) % sizeof(u64) == 0);

 public:
  explicit WordMap(u32 key_words) : key_words_(key_words), slots_(stride(key_words) << bits_) {}

  /// Never 0, and best in its high bits.
  template <typename Words>
  static u64 hash(const u64* key, Words words) {
    u64 hash = 0;
    for (u32 i = 0; i < words; ++i) {
      const unsigned __int128 product = static_cast<unsigned __int128>(hash ^ key[i]) * kGolden;
      hash = static_cast<u64>(product) ^ static_cast<u64>(product >> 64);
    }
    return hash * kGolden | 1U;
  }

  void prefetch(u64 hash) const {
    __builtin_prefetch(&slots_[(hash >> (64 - bits_)) * stride(key_words_)]);
  }

  /// False if the key is absent.
  template <typename Words>
  bool find(const u64* key, u64 hash, Words words, Value& value) const {
    const u64* const slot = &slots_[place_of(key, hash, words)];
    std::memcpy(static_cast<void*>(&value), slot + 1 + words, sizeof value);
    return slot[0] != 0;
  }

  /// Adds the key, or replaces its value.
  void set(const u64* key, const Value& value) {
    if (2 * size_ >= std::size_t{1} << bits_) grow();
    const u64 hashed = hash(key, key_words_);
    u64* const slot = &slots_[place_of(key, hashed, key_words_)];
    size_ += std::exchange(slot[0], hashed) == 0 ? 1 : 0;
    std::copy_n(key, key_words_, slot + 1);
    std::memcpy(slot + 1 + key_words_, &value, sizeof value);
  }

  /// Calls visit(key, value).
  template <typename Visit>
  void for_each(Visit visit) const {
    for (std::size_t place = 0; place < slots_.size(); place += stride(key_words_)) {
      Value value;
      std::memcpy(static_cast<void*>(&value), &slots_[place + 1 + key_words_], sizeof value);
      if (slots_[place] != 0) visit(&slots_[place + 1], value);
    }
  }

  /// With what it takes to double, if that is near.
  [[nodiscard]] std::size_t bytes() const {
    return slots_.size() * sizeof(u64) * (2 * size_ + 1024 >= std::size_t{1} << bits_ ? 3 : 1);
  }

 private:
  static constexpr u64 kGolden = 0x9E3779B97F4A7C15ULL;

  /// A slot is the hash, or 0 when it is free; the key; the value.
  static constexpr std::size_t stride(u32 words) { return 1 + words + sizeof(Value) / 8; }

  template <typename Words>
  [[nodiscard]] std::size_t place_of(const u64* key, u64 hash, Words words) const {
    for (std::size_t index = hash >> (64 - bits_);;
         index = (index + 1) & ((std::size_t{1} << bits_) - 1)) {
      const u64* const slot = &slots_[index * stride(words)];
      u64 difference = 0;
      for (u32 i = 0; i < words; ++i) difference |= slot[1 + i] ^ key[i];
      if (difference == 0 || slot[0] == 0) return index * stride(words);
    }
  }

  void grow() {
    const std::size_t step = stride(key_words_);
    const AlignedVector<u64> old = std::exchange(slots_, AlignedVector<u64>(2 * slots_.size()));
    ++bits_;
    for (const u64* slot = old.data(); slot != old.data() + old.size(); slot += step) {
      if (slot[0] != 0) std::copy_n(slot, step, &slots_[place_of(slot + 1, slot[0], key_words_)]);
    }
  }

  u32 key_words_;
  u32 bits_ = 10;
  AlignedVector<u64> slots_;
  std::size_t size_ = 0;
};

}  // namespace magicshot
