// Prepares a noisy T state, checks it, and finds how often a state that passed is still wrong.
// Usage: magic_state [DEVICE]
#include <magicshot/magicshot.h>

#include <iostream>

namespace {

constexpr const char* kCircuit = R"(
  RX 0
  T 0
  DEPOLARIZE1(0.01) 0

  # Measure (X + Y) / sqrt(2), of which the T state is the +1 eigenstate.
  RX 1
  T_DAG 0
  CX 1 0
  T 0
  DEPOLARIZE2(0.001) 0 1
  MX(0.001) 1
  DETECTOR rec[-1]

  # Undo the T gate: a good state reads 0.
  T_DAG 0
  MX 0
  OBSERVABLE_INCLUDE(0) rec[-1]
)";

void run(const char* device) {
  const magicshot::Circuit circuit(kCircuit);

  magicshot::CompileOptions compile_options;
  compile_options.postselection_mask.assign(circuit.num_detectors(), 1);
  compile_options.outputs = magicshot::Outputs::parities();
  const magicshot::Program program = magicshot::compile(circuit, compile_options);

  magicshot::SamplingOptions sampling_options;
  sampling_options.device = device;
  magicshot::Sampler sampler(program, sampling_options);
  magicshot::SampleOptions sample_options;
  sample_options.seed = 1;
  const magicshot::SurvivorResult sampled = sampler.sample_survivors(1'000'000, sample_options);
  std::cout << "sampled on " << sampler.device() << ": " << sampled.passed_shots << " of "
            << sampled.total_shots << " kept, " << sampled.logical_errors << " wrong\n";

  magicshot::CountOptions count_options;
  count_options.seed = 1;
  const magicshot::CountResult counted =
      magicshot::count(program, 1'000'000'000'000, count_options);
  if (counted.error_rate) {
    std::cout << "counted " << counted.total_shots << " shots: error rate "
              << counted.error_rate->value << '\n';
  }
}

}  // namespace

int main(int argc, char** argv) {
  try {
    run(argc > 1 ? argv[1] : "cpu");
  } catch (const magicshot::Error& error) {
    std::cerr << error.what() << '\n';
    return 1;
  }
}
