// A *sink* is a bit that faults and outcomes can flip: an output, or the sign of an action. The
// compiler holds each effect as a sorted list of sinks, so that its size follows the effect's
// reach and not the circuit's length.
#pragma once

#include <algorithm>
#include <iterator>
#include <span>
#include <vector>

#include "base/aligned_vector.h"
#include "base/bits.h"
#include "portable/records.h"

namespace magicshot::compiler {

using Sinks = std::vector<u32>;
using SinksView = std::span<const u32>;

inline void assign_sum(Sinks& sum, SinksView a, SinksView b) {
  sum.resize(a.size() + b.size());
  sum.erase(std::set_symmetric_difference(a.begin(), a.end(), b.begin(), b.end(), sum.begin()),
            sum.end());
}

inline void toggle(Sinks& sinks, SinksView others) {
  if (others.empty()) return;
  thread_local Sinks sum;
  assign_sum(sum, sinks, others);
  sinks.assign(sum.begin(), sum.end());
}

inline void toggle(Sinks& sinks, u32 sink) {
  const auto place = std::lower_bound(sinks.begin(), sinks.end(), sink);
  if (place != sinks.end() && *place == sink) {
    sinks.erase(place);
  } else {
    sinks.insert(place, sink);
  }
}

/// Adds to a list that cancel_pairs() will put in order.
inline void append(Sinks& sinks, SinksView others) {
  sinks.insert(sinks.end(), others.begin(), others.end());
}

/// Turns a list in any order into the sorted list of what occurs an odd number of times.
inline void cancel_pairs(Sinks& sinks) {
  std::sort(sinks.begin(), sinks.end());
  std::size_t kept = 0;
  for (const u32 sink : sinks) {
    if (kept > 0 && sinks[kept - 1] == sink) {
      --kept;
    } else {
      sinks[kept++] = sink;
    }
  }
  sinks.resize(kept);
}

/// Lists stored end to end.
class SinkPool {
 public:
  /// Throws LimitError when the pool is full.
  Range add(SinksView sinks);
  SinksView operator[](Range range) const {
    return SinksView(sinks_).subspan(range.begin, range.size());
  }

 private:
  AlignedVector<u32> sinks_;
};

/// Numbers distinct lists in the order of first sight.
class SinkIndex {
 public:
  /// The list's number; a new list is added to `pool`, which must be the same in every call.
  u32 number_of(SinksView sinks, SinkPool& pool);
  [[nodiscard]] const std::vector<Range>& lists() const { return lists_; }

 private:
  struct Slot {
    u32 hash = 0;
    u32 number = ~0U;
  };

  std::vector<Range> lists_;
  AlignedVector<Slot> slots_{16};
};

}  // namespace magicshot::compiler
