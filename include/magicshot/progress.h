#pragma once

#include <functional>

namespace magicshot {

/// Called a few times a second during long work, always on the thread that made the call, with the
/// share done so far (0 when unknown). To stop the work, throw: the exception comes out of the
/// call, and the objects involved stay usable. May be empty.
using Progress = std::function<void(double share_done)>;

}  // namespace magicshot
