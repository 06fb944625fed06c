#include "base/isa.h"

#include <algorithm>
#include <cstdlib>
#include <string>

#include "magicshot/errors.h"

namespace magicshot {
namespace {

Isa best_supported() {
#ifdef __x86_64__
  if (!__builtin_cpu_supports("avx2") || !__builtin_cpu_supports("fma") ||
      !__builtin_cpu_supports("bmi2")) {
    return Isa::Baseline;
  }
  const bool avx512 = __builtin_cpu_supports("avx512f") && __builtin_cpu_supports("avx512dq") &&
                      __builtin_cpu_supports("avx512bw") && __builtin_cpu_supports("avx512vl");
  return avx512 ? Isa::Avx512 : Isa::Avx2;
#else
  return Isa::Baseline;
#endif
}

Isa choose() {
  const char* wanted = std::getenv("MAGICSHOT_ISA");
  if (wanted == nullptr || *wanted == '\0') return best_supported();
  for (const Isa isa : {Isa::Baseline, Isa::Avx2, Isa::Avx512}) {
    if (isa_name(isa) == wanted) return std::min(isa, best_supported());
  }
  throw ArgumentError("MAGICSHOT_ISA is '" + std::string(wanted) +
                      "'; set it to baseline, avx2 or avx512, or unset it");
}

}  // namespace

Isa active_isa() {
  static const Isa isa = choose();
  return isa;
}

std::string_view isa_name(Isa isa) {
  return isa == Isa::Avx512 ? "avx512" : isa == Isa::Avx2 ? "avx2" : "baseline";
}

}  // namespace magicshot
