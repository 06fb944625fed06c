// The choice among kernels that are built once for each instruction set.
#pragma once

#include <string_view>

namespace magicshot {

enum class Isa : unsigned char { Baseline, Avx2, Avx512 };

/// The best that this processor has, or a lower one named by $MAGICSHOT_ISA.
Isa active_isa();

std::string_view isa_name(Isa isa);

}  // namespace magicshot

// MS_DECLARE_FOR_EACH_ISA(declaration) declares something in each instruction set's namespace, and
// MS_FOR_ISA(isa, name) is the one of them for `isa`.
#ifdef __x86_64__
#define MS_DECLARE_FOR_EACH_ISA(declaration) \
  namespace baseline {                       \
  declaration;                               \
  }                                          \
  namespace avx2 {                           \
  declaration;                               \
  }                                          \
  namespace avx512 {                         \
  declaration;                               \
  }
#define MS_FOR_ISA(isa, name) \
  ((isa) == Isa::Avx512 ? avx512::name : (isa) == Isa::Avx2 ? avx2::name : baseline::name)
#else
#define MS_DECLARE_FOR_EACH_ISA(declaration) \
  namespace baseline {                       \
  declaration;                               \
  }
#define MS_FOR_ISA(isa, name) (static_cast<void>(isa), baseline::name)
#endif
