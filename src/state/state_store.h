// Gives states that are equal up to a factor the same number.
#pragma once

#include <cstddef>
#include <memory>

#include "state/state.h"

namespace magicshot {

using StateId = u32;

/// Two states are merged only when, normalised and with their phases aligned, every amplitude
/// agrees to kStateTolerance. Equal states may on rare occasions stay apart, which only costs time.
/// Numbers count up from 0 in the order of first sight. Const calls may run side by side.
class StateStore {
 public:
  static constexpr double kStateTolerance = 1e-12;

  StateStore();
  StateStore(StateStore&&) noexcept;
  StateStore& operator=(StateStore&&) noexcept;
  ~StateStore();

  StateId intern(const State& state);
  /// The first state that got this number, normalised.
  void load(StateId id, State& state) const;

  [[nodiscard]] std::size_t size() const;
  [[nodiscard]] std::size_t bytes() const;

 private:
  struct Impl;
  std::unique_ptr<Impl> impl_;
};

}  // namespace magicshot
