#pragma once

#include "count/flow.h"

namespace magicshot::counting {

/// Moves each Postselect to where it keeps the groups few. It may stand anywhere after the last
/// operation that writes its bit, so the totals have the same distribution.
void order_postselections(Flow& flow, Pulse& pulse);

}  // namespace magicshot::counting
