#include "compiler/noise_sweep.h"

#include <algorithm>

namespace magicshot::compiler {

void NoiseSweep::pass(const op::Noise& noise, const Sensitivity& sensitivity,
                      SinksView record_effect) {
  const Distribution& distribution = operations_.distributions[noise.distribution];
  const std::size_t count = distribution.probabilities.size();
  if (effects_.size() < count) effects_.resize(count);

  const std::span<const Factor> qubits = operations_[noise.qubits];
  std::size_t unit = 1;
  for (auto factor = qubits.rbegin(); factor != qubits.rend(); ++factor, unit *= 4) {
    const Sinks& x = sensitivity.generators[2 * std::size_t{factor->qubit}];
    effects_[unit] = x;
    assign_sum(effects_[2 * unit], x, sensitivity.generators[2 * factor->qubit + 1]);
  }
  if (noise.record != kNone) effects_[unit].assign(record_effect.begin(), record_effect.end());
  for (std::size_t i = 3; i < count; ++i) {
    const std::size_t rest = i & (i - 1);
    if (rest != 0) assign_sum(effects_[i], effects_[rest], effects_[i ^ rest]);
  }

  NoiseSite site{{}, {}, distribution.centre, !distribution.rates.empty()};
  if (request_.noise == NoiseMode::Drawn) {
    site.channel = collector_.add_site(distribution, std::span(effects_).first(count));
  }
  if (!wants_sites()) return;
  site.places = {place_of(noise.place)};
  for (u32 i = 0; i < count; ++i) {
    site.faults.push_back({name_of(noise, i), distribution.probabilities[i],
                           site.poisson ? distribution.rates[i] : 0,
                           site_effect(distribution.probabilities[i], effects_[i])});
  }
  draft_.sources.sites.push_back(std::move(site));
}

void NoiseSweep::pass(const op::CorrelatedError& error, const Sensitivity& sensitivity) {
  chain_.push_back({error, sensitivity.of(operations_[error.product])});
  if (!error.continues) finish_chain();
}

void NoiseSweep::finish_chain() {
  std::reverse(chain_.begin(), chain_.end());
  std::vector<double> probabilities{1};
  std::vector<Sinks> effects{{}};
  for (ChainLink& link : chain_) {
    probabilities.push_back(probabilities[0] * link.error.probability);
    probabilities[0] *= 1 - link.error.probability;
    effects.push_back(std::move(link.effect));
  }

  NoiseSite site;
  site.likeliest =
      std::max_element(probabilities.begin(), probabilities.end()) - probabilities.begin();
  const Distribution lone({0, probabilities[1]});
  site.poisson = chain_.size() == 1 && !lone.rates.empty();
  if (request_.noise == NoiseMode::Drawn) {
    site.channel = site.poisson ? collector_.add_site(lone, effects)
                                : collector_.add_exclusive(probabilities, site.likeliest, effects);
  }
  if (wants_sites()) {
    site.faults.push_back({"", probabilities[0], 0, {}});
    for (std::size_t i = 1; i < effects.size(); ++i) {
      const op::CorrelatedError& error = chain_[i - 1].error;
      site.places.push_back(place_of(error.place));
      site.faults.push_back({name_of(operations_[error.product]), probabilities[i],
                             site.poisson ? lone.rates[1] : 0,
                             site_effect(probabilities[i], effects[i])});
    }
    draft_.sources.sites.push_back(std::move(site));
  }
  chain_.clear();
}

// A fault that is never injected must not keep signs apart that are otherwise equal.
Effect NoiseSweep::site_effect(double probability, SinksView effect) {
  return request_.noise == NoiseMode::Injected && probability == 0 ? Effect{}
                                                                   : draft_.pool.add(effect);
}

std::string NoiseSweep::name_of(std::span<const Factor> product) const {
  std::string name;
  for (const Factor& factor : product) {
    if (!name.empty()) name += '*';
    name += factor.x && factor.z ? 'Y' : factor.x ? 'X' : 'Z';
    name += std::to_string(operations_.qubit_names[factor.qubit]);
  }
  return name.empty() ? "I" : name;
}

std::string NoiseSweep::name_of(const op::Noise& noise, u32 element) const {
  if (element == 0) return "";
  std::vector<Factor> product;
  u32 shift = 2 * noise.qubits.size();
  const bool flips_record = element >> shift != 0;
  for (const Factor& target : operations_[noise.qubits]) {
    const u32 digit = element >> (shift -= 2) & 3U;
    if (digit != 0) product.push_back({target.qubit, digit != 3, digit != 1});
  }
  if (!flips_record) return name_of(product);
  const std::string record = std::to_string(noise.record);
  return noise.qubits.size() == 0 ? "flip of measurement " + record
                                  : "herald " + record + " with " + name_of(product);
}

NoiseSite::Place NoiseSweep::place_of(u32 place) const {
  NoiseSite::Place found{operations_.places[place].line, {}};
  for (u32 loop = operations_.places[place].loop; loop != kNone;
       loop = operations_.places[loop].loop) {
    found.loop_turns.insert(found.loop_turns.begin(), operations_.places[loop].turn);
  }
  return found;
}

}  // namespace magicshot::compiler
