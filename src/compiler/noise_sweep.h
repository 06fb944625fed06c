// The backward pass's work at a noise operation: the effect of each of its faults.
#pragma once

#include "compiler/noise_collector.h"
#include "compiler/request.h"
#include "compiler/sensitivity.h"

namespace magicshot::compiler {

class NoiseSweep {
 public:
  NoiseSweep(const Operations& operations, const Request& request, Draft& draft)
      : operations_(operations), request_(request), draft_(draft), collector_(draft) {}

  /// `record_effect` is what flipping the operation's record does, if it has one.
  void pass(const op::Noise& noise, const Sensitivity& sensitivity, SinksView record_effect);
  void pass(const op::CorrelatedError& error, const Sensitivity& sensitivity);

 private:
  struct ChainLink {
    op::CorrelatedError error;
    Sinks effect;
  };

  void finish_chain();
  Effect site_effect(double probability, SinksView effect);
  [[nodiscard]] bool wants_sites() const {
    return request_.describe_sites || request_.noise == NoiseMode::Injected;
  }
  [[nodiscard]] std::string name_of(std::span<const Factor> product) const;
  [[nodiscard]] std::string name_of(const op::Noise& noise, u32 element) const;
  [[nodiscard]] NoiseSite::Place place_of(u32 place) const;

  const Operations& operations_;
  const Request& request_;
  Draft& draft_;
  NoiseCollector collector_;
  std::vector<Sinks> effects_;
  /// The links of the open chain, last first.
  std::vector<ChainLink> chain_;
};

}  // namespace magicshot::compiler
