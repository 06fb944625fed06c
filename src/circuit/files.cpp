#include <array>
#include <cerrno>
#include <cstdio>
#include <memory>
#include <system_error>

#include "circuit/qasm/reader.h"
#include "circuit/text.h"
#include "magicshot/circuit.h"
#include "magicshot/errors.h"

namespace magicshot {
namespace {

struct CloseFile {
  void operator()(std::FILE* file) const { static_cast<void>(std::fclose(file)); }
};

[[noreturn]] void fail_to_read(const std::filesystem::path& path) {
  const int error = errno;
  throw IoError("cannot read " + path.string() + ": " + std::generic_category().message(error),
                error);
}

std::string read_file(const std::filesystem::path& path) {
  const std::unique_ptr<std::FILE, CloseFile> file(std::fopen(path.c_str(), "rb"));
  if (!file) fail_to_read(path);
  std::string bytes;
  std::array<char, 1 << 14> chunk{};
  while (const std::size_t count = std::fread(chunk.data(), 1, chunk.size(), file.get())) {
    bytes.append(chunk.data(), count);
  }
  if (std::ferror(file.get()) != 0) fail_to_read(path);
  return bytes;
}

}  // namespace

Circuit Circuit::from_file(const std::filesystem::path& path) {
  const std::string bytes = read_file(path);
  return upper_case(path.extension().string()) == ".QASM" ? from_qasm(bytes) : Circuit(bytes);
}

Circuit Circuit::from_qasm(std::string_view text) {
  return qasm::read(text);
}

}  // namespace magicshot
