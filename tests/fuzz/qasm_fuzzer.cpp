// Any bytes are a clear refusal, or a circuit that survives printing.
#include "circuit/qasm/reader.h"
#include "fuzz/harness.h"

int LLVMFuzzerTestOneInput(const std::uint8_t* data, std::size_t size) {
  using namespace magicshot;
  constexpr std::uint64_t kBudget = 2000;
  const auto circuit =
      fuzz::parsed_by([&] { return qasm::read(fuzz::as_text(data, size), {}, kBudget); });
  if (!circuit) return 0;
  fuzz::require(circuit->num_operations() <= 2 * kBudget, "the budget bounds the circuit");
  fuzz::require_round_trips(*circuit);
  return 0;
}
