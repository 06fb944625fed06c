#include "gpu/lowering/generate.h"

#include <algorithm>
#include <cmath>
#include <locale>
#include <span>
#include <sstream>

namespace magicshot::gpu {
namespace {

/// Past this many instructions a kernel takes too long to build, and runs no faster than a loop.
constexpr double kMostInstructions = 50'000;
constexpr double kBuildSecondsPerInstruction = 1.5e-4;
constexpr double kBuildSecondsOfHeaders = 0.7;
/// Longer lists of fault blocks and coin folds stay loops.
constexpr std::size_t kMostWrittenBlocks = 3;
constexpr std::size_t kMostWrittenFolds = 64;

/// C++ text, with a literal for each kind of record.
class Code {
 public:
  Code() {
    text_.imbue(std::locale::classic());
    text_ << std::boolalpha << std::hexfloat;
  }

  template <typename... Parts>
  void line(const Parts&... parts) {
    (put(parts), ...);
    text_ << '\n';
  }
  [[nodiscard]] std::string text() const { return text_.str(); }

 private:
  template <typename... Fields>
  void record(const char* type, const Fields&... fields) {
    const char* separator = "";
    text_ << type << '{';
    ((text_ << separator, put(fields), separator = ", "), ...);
    text_ << '}';
  }

  void put(const char* words) { text_ << words; }
  void put(const std::string& words) { text_ << words; }
  void put(bool value) { text_ << value; }
  void put(double value) { text_ << value; }
  void put(u32 value) { text_ << value << 'U'; }
  void put(u64 value) { text_ << "0x" << std::hex << value << std::dec << "ULL"; }
  void put(Opening opening) { record("Opening", static_cast<u32>(opening)); }
  void put(Range range) { record("Range", range.begin, range.end); }
  void put(Odds odds) { record("Odds", odds.threshold); }
  void put(const Term& term) { record("Term", term.word, term.bits); }
  void put(ByteSection section) { record("", section.first_byte, section.bits); }
  void put(const TilePauli& pauli) { record("TilePauli", pauli.signs, pauli.z, pauli.form); }
  void put(const Fold& fold) {
    record("Fold", fold.source, fold.target, fold.shift, fold.broadcast, fold.mask);
  }
  void put(const HitBlock& block) {
    record("HitBlock", block.first_tail, block.first_slot, block.column_bits, block.exclusive);
  }
  void put(const Sweep& sweep) {
    record("Sweep", std::span<const u32>(sweep.register_addresses), sweep.unloaded, sweep.unstored,
           Range{}, Range{}, sweep.collapsed, sweep.weighed, sweep.scale, sweep.opening,
           sweep.weighs, sweep.stores);
  }
  void put(const FrameShape& shape) {
    record("FrameShape", shape.words, shape.sign_words, shape.detectors, shape.observables,
           shape.measurements, shape.has_steps, shape.has_late_checks,
           std::span(shape.initial, shape.words), std::span(shape.screened, shape.words),
           std::span(shape.signs, shape.words));
  }
  template <typename Record>
  void put(std::span<const Record> records) {
    text_ << '{';
    for (const Record& each : records) {
      text_ << (&each == records.data() ? "" : ", ");
      put(each);
    }
    text_ << '}';
  }

  std::ostringstream text_;
};

template <typename Record>
std::string literal_list(const char* type, std::span<const Record> records) {
  Code code;
  if (records.empty()) {
    code.line("List<", type, ">{nullptr, 0}");
  } else {
    code.line("literal<", type, ">(", records, ")");
  }
  std::string text = code.text();
  text.pop_back();
  return text;
}

void write_draw_kernel(const LoweredPlan& lowered, Code& code) {
  const PackedNoise& noise = lowered.noise;
  const u32 words = lowered.shape.words;
  code.line("struct ThisPlan {");
  code.line("  MS_DEVICE static FrameShape shape(const DrawArguments&) { return ", lowered.shape,
            "; }");
  code.line("  MS_DEVICE static void add_noise(ShortFrame<", words,
            ">& frame, const NoiseRecords& noise, const RowRandom& random) {");
  if (noise.blocks.size() > kMostWrittenBlocks || noise.coin_folds.size() > kMostWrittenFolds) {
    code.line("    add_any_noise(frame, noise, random);");
  } else {
    for (u32 i = 0; i < noise.blocks.size(); ++i) {
      code.line("    add_faults(frame, noise, ", noise.blocks[i], ", ", i, ", random);");
    }
    code.line("    CachedDraws coins(random, Stream::Coins);");
    for (const Fold& fold : noise.coin_folds) code.line("    add_coins(frame, coins, ", fold, ");");
  }
  code.line("  }\n  template <typename Write>");
  code.line(
      "  MS_DEVICE static void for_each_output(const DrawArguments& arguments, Write write) {");
  for (const char* output : {"detectors", "observables", "measurements"}) {
    code.line("    write(shape(arguments).", output, ", arguments.rows.", output, ");");
  }
  code.line("  }\n};");
  code.line("MS_KERNEL(", kGeneratedDrawKernel,
            ", DrawArguments, kHelperBlockSize, draw_short_shots<", words, ", ThisPlan>)");
}

void write_sweep(const Schedule& schedule, const Sweep& sweep, Code& code) {
  const u32 bits = tile_bits_of(sweep);
  const auto addresses = std::span(schedule.tile_addresses)
                             .subspan(sweep.tile_addresses.begin, sweep.tile_addresses.size());
  code.line("  shot.sweep<", bits, ">(", sweep, ", ", literal_list("u32", addresses),
            ", [&](Tile<Real, ", bits, ">& tile) MS_INLINED {");
  u32 zeros = (sweep.unloaded | (sweep.opening == Opening::Collapse ? 1U : 0U)) & ~(~0U << bits);
  for (u32 i = sweep.turns.begin; i < sweep.turns.end; ++i) {
    const TileTurn& turn = schedule.turns[i];
    code.line("    tile.turn<", turn.pauli.form, ", ", zeros, ">(", turn.pauli, ", ", turn.tangent,
              ", shot.bit(", turn.sign_bit, "));");
    zeros &= ~(turn.pauli.form / 2);
  }
  if (sweep.weighs) {
    code.line("    return tile.weigh<", sweep.weighed.form, ", ", zeros, ">(", sweep.weighed, ");");
  } else {
    code.line("    return BranchWeights{0, 0};");
  }
  code.line("  });");
}

void write_step(const Plan& plan, const Schedule& schedule, const Step& step, Code& code) {
  const auto terms = [&] { return literal_list("Term", plan.terms_of(step.range)); };
  switch (step.kind) {
    case StepKind::Sweep:
      return write_sweep(schedule, schedule.sweeps[step.index], code);
    case StepKind::Measure:
      return code.line("  shot.measure(", step.index, ", ", terms(), ");");
    case StepKind::Probe:
      return code.line("  shot.probe(", step.index, ", ", step.bit, ");");
    case StepKind::Readout:
      return code.line("  shot.readout(", step.index, ", ", step.bit, ", ", step.flip_if_zero, ", ",
                       step.flip_if_one, ", ", terms(), ");");
    case StepKind::Check:
      return code.line("  if (!shot.check(", terms(), ")) return;");
    case StepKind::Unfold:
      return code.line("  shot.unfold(", step.range, ");");
  }
}

double instructions_of(const Schedule& schedule) {
  double count = 0;
  for (const Sweep& sweep : schedule.sweeps) {
    count += std::ldexp(2.0 * sweep.turns.size() + 8, static_cast<int>(tile_bits_of(sweep)));
  }
  for (const Step& step : schedule.steps) {
    count += 50 + (step.kind == StepKind::Unfold ? 0 : 4.0 * step.range.size());
  }
  return count;
}

void write_tier_kernel(const Plan& plan, const LoweredPlan& lowered, const Schedule& schedule,
                       const DeviceProperties& device, unsigned block_size, Code& code) {
  const bool alone = lowered.tier == ExecutionTier::ThreadPerShot;
  code.line("using Real = ", lowered.precision == Precision::Fp64 ? "double" : "float", ";");
  if (lowered.short_frames) {
    code.line("using Frame = ShortFrame<", lowered.shape.words, ">;");
  } else {
    code.line("using Frame = MemoryFrame;");
  }
  code.line("using PlanShot = Shot<Real, ", alone ? "Alone" : "Team", ", Frame>;");
  code.line("MS_DEVICE void run_steps(PlanShot& shot) {");
  for (const Step& step : schedule.steps) write_step(plan, schedule, step, code);
  code.line("}\nMS_DEVICE void run_shots(const ActionArguments& arguments) {");
  code.line("  const auto run = [](PlanShot& shot) MS_INLINED { run_steps(shot); };");
  u32 largest_block = block_size <= kHelperBlockSize ? kHelperBlockSize : kMaxThreadBlockSize;
  if (!alone) {
    const TeamBlock block = team_block(lowered, device, block_size);
    largest_block = block.size;
    code.line("  run_in_teams<Real, Frame>(arguments, ", lowered.width, ", ", block.team_bits,
              ", run);");
  } else if (lowered.width <= kMaxTileBits) {
    code.line("  run_alone<Real, Frame, ", lowered.width, ">(arguments, run);");
  } else {
    code.line("  run_alone<Real, Frame, kInDeviceMemory>(arguments, run);");
  }
  code.line("}\nMS_KERNEL(", lowered.tier_kernel(true), ", ActionArguments, ", largest_block,
            ", run_shots)");
}

}  // namespace

GeneratedKernels generate_kernels(const Plan& plan, const LoweredPlan& lowered,
                                  const DeviceProperties& device, unsigned block_size) {
  const bool in_registers =
      lowered.tier == ExecutionTier::ThreadPerShot && lowered.width <= kMaxTileBits;
  const Schedule one_tile = in_registers ? make_schedule(plan, {kMaxTileBits}) : Schedule{};
  const Schedule& schedule = in_registers ? one_tile : lowered.schedule;
  const double instructions = instructions_of(schedule);

  GeneratedKernels kernels;
  kernels.has_draw = lowered.short_frames;
  kernels.has_tier = lowered.shape.has_steps && lowered.tier != ExecutionTier::BlockGlobal &&
                     instructions <= kMostInstructions;
  if (!kernels.has_draw && !kernels.has_tier) return kernels;
  kernels.build_seconds =
      kBuildSecondsOfHeaders + (kernels.has_tier ? instructions * kBuildSecondsPerInstruction : 0);

  Code code;
  code.line("#include \"gpu/kernels/draw_short.h\"\n#include \"gpu/kernels/tiers.h\"");
  code.line("namespace magicshot::gpu {");
  if (kernels.has_draw) write_draw_kernel(lowered, code);
  if (kernels.has_tier) write_tier_kernel(plan, lowered, schedule, device, block_size, code);
  code.line("}");
  kernels.text = code.text();
  return kernels;
}

}  // namespace magicshot::gpu
