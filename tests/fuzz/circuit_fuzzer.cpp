// Any bytes are a clear refusal, or a circuit that survives printing and rewriting.
#include "fuzz/harness.h"

int LLVMFuzzerTestOneInput(const std::uint8_t* data, std::size_t size) {
  using namespace magicshot;
  using fuzz::require;
  const auto circuit = fuzz::parsed_by([&] { return Circuit(fuzz::as_text(data, size)); });
  if (!circuit) return 0;
  fuzz::require_round_trips(*circuit);
  require(circuit->fused() == *circuit, "fusing changes nothing");

  const Circuit quiet = circuit->without_noise();
  require(!quiet.has_noise(), "no noise is left");
  require(quiet.num_measurements() == circuit->num_measurements(), "records keep their numbers");

  if (circuit->num_operations() > 2000) return 0;
  require(circuit->detectors().size() == circuit->num_detectors(), "each detector is listed");
  if (const auto flat = fuzz::parsed_by([&] { return circuit->flattened(); })) {
    flat->check_records();
    require(flat->num_measurements() == circuit->num_measurements(), "counts survive unrolling");
  }
  return 0;
}
