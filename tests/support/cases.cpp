#include "support/cases.h"

#include <bitset>
#include <filesystem>
#include <fstream>
#include <map>
#include <set>
#include <sstream>

#include "support/paths.h"

namespace magicshot::testing {
namespace {

/// From the likes of "00=0.7 other=0.1".
std::map<std::string, double> read_probabilities(std::istream& words) {
  std::map<std::string, double> result;
  for (std::string word; words >> word;) {
    const std::size_t equals = word.find('=');
    result[word.substr(0, equals)] = std::stod(word.substr(equals + 1));
  }
  if (const auto other = result.extract("other")) {
    const std::size_t length = result.begin()->first.size();
    for (unsigned bits = 0; bits < 1U << length; ++bits) {
      result.emplace(std::bitset<16>(bits).to_string().substr(16 - length), other.mapped());
    }
  }
  return result;
}

}  // namespace

std::vector<Case> load_cases() {
  const std::string prefix = "# expect ";
  const std::filesystem::directory_iterator folder(source_dir() / "tests" / "cases");
  std::vector<Case> cases;
  for (const auto& path : std::set<std::filesystem::path>(begin(folder), end(folder))) {
    if (path.extension() != ".stim") continue;
    std::ifstream file(path);
    for (std::string line; std::getline(file, line);) {
      if (!line.starts_with(prefix)) continue;
      const char kind = line.at(prefix.size());
      Case next{path.stem().string() + ' ' + kind,
                Circuit::from_file(path),
                {kind == 'M', kind == 'D', kind == 'L', false},
                {}};
      std::istringstream words(line.substr(prefix.size() + 1));
      for (const auto& [bits, probability] : read_probabilities(words)) {
        next.expected[{kind == 'M' ? bits : "", kind == 'D' ? bits : "", kind == 'L' ? bits : ""}] =
            probability;
      }
      cases.push_back(std::move(next));
    }
  }
  return cases;
}

}  // namespace magicshot::testing
