// Any shot data is refused, or gives rows that survive being written and read in two pieces.
#include <array>

#include "fuzz/harness.h"
#include "magicshot/formats.h"

namespace {

using namespace magicshot;

PackedRows decode(RowDecoder decoder, std::string_view bytes, std::size_t cut) {
  PackedRows all;
  for (const PackedRows& some : {decoder.decode(bytes.substr(0, cut)),
                                 decoder.decode(bytes.substr(cut)), decoder.finish()}) {
    all.rows += some.rows;
    all.bytes.insert(all.bytes.end(), some.bytes.begin(), some.bytes.end());
  }
  return all;
}

}  // namespace

int LLVMFuzzerTestOneInput(const std::uint8_t* data, std::size_t size) {
  if (size < 2) return 0;
  const auto format = static_cast<ResultFormat>(data[0] % 6);
  const std::vector<RowSection> sections = {{'D', std::uint64_t{data[1]} * (1U + data[0] / 128U)}};
  PackedRows rows;
  try {
    rows = decode({format, sections}, fuzz::as_text(data + 2, size - 2), 0);
  } catch (const ArgumentError&) {
    return 0;
  }
  RowEncoder encoder(format, sections);
  const std::array<std::span<const std::uint8_t>, 1> tables = {rows.bytes};
  const std::string_view bytes = encoder.encode(rows.rows, tables);
  encoder.finish();
  const PackedRows again = decode({format, sections}, bytes, bytes.size() / 3);
  fuzz::require(again.rows == rows.rows && again.bytes == rows.bytes, "the rows come back");
  return 0;
}
