#pragma once

#include <cstdint>
#include <optional>
#include <string>

namespace magicshot {

/// Of the amplitudes on a GPU. Probabilities are FP64 in both, and the CPU always uses FP64.
enum class Precision : std::uint8_t { Fp64, Fp32 };

/// Who owns a shot on a GPU, and where its amplitudes live.
enum class ExecutionTier : std::uint8_t { Auto, ThreadPerShot, BlockShared, BlockGlobal };

/// Which GPU kernels run: the general ones, or ones generated for the program.
enum class KernelChoice : std::uint8_t {
  Auto,  ///< generated ones when they are cached or the run is long enough to repay them
  General,
  Generated,
};

/// How a Sampler runs. None of this but the precision changes the rows.
struct SamplingOptions {
  /// "cpu", "gpu", "cuda", "cuda:N", "hip", "hip:N", "emulated:32" or "emulated:64". A vendor's
  /// name alone is its current device.
  std::string device = "cpu";
  Precision precision = Precision::Fp64;
  ExecutionTier tier = ExecutionTier::Auto;
  KernelChoice kernels = KernelChoice::Auto;
  /// The most shots in flight at once; it shrinks to fit memory.
  std::optional<std::uint64_t> max_batch_shots;
  /// CPU threads; by default one for each core that the process may use.
  std::optional<unsigned> threads;
};

}  // namespace magicshot
