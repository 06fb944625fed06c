// Numbers keys of a fixed number of words, in the order of first sight.
#pragma once

#include <algorithm>
#include <span>
#include <utility>
#include <vector>

#include "base/bits.h"

namespace magicshot {

class WordTable {
 public:
  static constexpr u32 kAbsent = ~0U;

  explicit WordTable(std::size_t key_words) : key_words_(key_words), slots_(16, kAbsent) {}

  [[nodiscard]] u32 find(const u64* key) const { return slots_[slot_of(key)]; }

  /// The key's number, and whether it is new.
  std::pair<u32, bool> insert(const u64* key) {
    u32& slot = slots_[slot_of(key)];
    if (slot != kAbsent) return {slot, false};
    slot = size_++;
    keys_.insert(keys_.end(), key, key + key_words_);
    if (2 * std::size_t{size_} > slots_.size()) grow();
    return {size_ - 1, true};
  }

  [[nodiscard]] const u64* key(u32 number) const { return keys_.data() + number * key_words_; }
  /// Every key, in order.
  [[nodiscard]] const std::vector<u64>& keys() const { return keys_; }
  [[nodiscard]] u32 size() const { return size_; }
  [[nodiscard]] std::size_t bytes() const {
    return keys_.capacity() * sizeof(u64) + slots_.size() * sizeof(u32);
  }

 private:
  /// Where the key is, or the free slot where it would go.
  [[nodiscard]] std::size_t slot_of(const u64* key) const {
    u64 hash = 0;
    for (std::size_t i = 0; i < key_words_; ++i) hash = mix_hash(hash, key[i]);
    for (std::size_t slot = hash;; ++slot) {
      slot &= slots_.size() - 1;
      if (slots_[slot] == kAbsent) return slot;
      const u64* held = this->key(slots_[slot]);
      u64 difference = 0;
      for (std::size_t i = 0; i < key_words_; ++i) difference |= held[i] ^ key[i];
      if (difference == 0) return slot;
    }
  }

  void grow() {
    slots_.assign(2 * slots_.size(), kAbsent);
    for (u32 number = 0; number < size_; ++number) slots_[slot_of(key(number))] = number;
  }

  std::size_t key_words_;
  std::vector<u64> keys_;
  std::vector<u32> slots_;
  u32 size_ = 0;
};

}  // namespace magicshot
