#include "plan/folds.h"

#include <algorithm>
#include <map>
#include <tuple>
#include <unordered_map>

namespace magicshot {
namespace {

Fold fold_of(const BitLink& link, bool broadcast) {
  return {.source = link.source / 64,
          .target = link.target / 64,
          .shift = (broadcast ? link.source : link.target - link.source) % 64,
          .broadcast = broadcast,
          .mask = u64{1} << (link.target % 64)};
}

/// The links between one pair of words, all as rotations or all as broadcasts.
std::vector<Fold> pack_word_pair(std::span<const BitLink> links, bool broadcast) {
  std::vector<Fold> folds;
  for (const BitLink& link : links) {
    const Fold fold = fold_of(link, broadcast);
    const auto same = std::find_if(folds.begin(), folds.end(),
                                   [&](const Fold& other) { return other.shift == fold.shift; });
    if (same == folds.end()) {
      folds.push_back(fold);
    } else {
      same->mask ^= fold.mask;
    }
  }
  return folds;
}

}  // namespace

std::vector<Fold> pack_independent_links(std::vector<BitLink> links) {
  const auto words = [](const BitLink& link) {
    return std::pair(link.source / 64, link.target / 64);
  };
  std::stable_sort(links.begin(), links.end(),
                   [&](const BitLink& a, const BitLink& b) { return words(a) < words(b); });
  std::vector<Fold> folds;
  for (auto first = links.begin(); first != links.end();) {
    const auto last = std::find_if(
        first, links.end(), [&](const BitLink& link) { return words(link) != words(*first); });
    const std::vector<Fold> rotated = pack_word_pair({first, last}, false);
    const std::vector<Fold> broadcast = pack_word_pair({first, last}, true);
    const std::vector<Fold>& fewer = rotated.size() <= broadcast.size() ? rotated : broadcast;
    folds.insert(folds.end(), fewer.begin(), fewer.end());
    first = last;
  }
  return folds;
}

std::vector<Fold> pack_chained_links(std::span<const BitLink> links) {
  std::vector<Fold> folds;
  std::map<std::tuple<u32, u32, u32>, std::size_t> latest_of_shape;
  // For each bit that is a target, the number of folds after which it is final.
  std::unordered_map<u32, std::size_t> final_after;
  for (const BitLink& link : links) {
    const Fold fold = fold_of(link, false);
    const auto [latest, is_new] =
        latest_of_shape.try_emplace({fold.source, fold.target, fold.shift}, folds.size());
    const auto source = final_after.find(link.source);
    if (is_new || (source != final_after.end() && source->second > latest->second)) {
      latest->second = folds.size();
      folds.push_back(fold);
    } else {
      folds[latest->second].mask ^= fold.mask;
    }
    std::size_t& target = final_after[link.target];
    target = std::max(target, latest->second + 1);
  }
  return folds;
}

}  // namespace magicshot
