#include <array>
#include <utility>

#include "circuit/qasm/definitions.h"

namespace magicshot::qasm {
namespace {

using NamePair = std::pair<std::string_view, std::string_view>;

/// Gates that equal one of ours up to a global phase, which OpenQASM 2 cannot observe.
constexpr auto kNative = std::to_array<NamePair>({
    {"U", "U3"},      {"u", "U3"},        {"u3", "U3"},
    {"u1", "R_Z"},    {"p", "R_Z"},       {"id", "I"},
    {"x", "X"},       {"y", "Y"},         {"z", "Z"},
    {"h", "H"},       {"s", "S"},         {"sdg", "S_DAG"},
    {"t", "T"},       {"tdg", "T_DAG"},   {"rx", "R_X"},
    {"ry", "R_Y"},    {"rz", "R_Z"},      {"sxdg", "SQRT_X_DAG"},
    {"sx", "SQRT_X"}, {"CX", "CX"},       {"cx", "CX"},
    {"cy", "CY"},     {"cz", "CZ"},       {"ch", "CH"},
    {"swap", "SWAP"}, {"rxx", "R_XX"},    {"ryy", "R_YY"},
    {"rzz", "R_ZZ"},  {"ccx", "CCX"},     {"ccz", "CCZ"},
    {"cs", "CS"},     {"csdg", "CS_DAG"}, {"iswap", "ISWAP"},
});

constexpr auto kPhases = std::to_array<std::pair<std::string_view, std::size_t>>(
    {{"cp", 2}, {"cu1", 2}, {"c3p", 4}, {"c4p", 5}});

constexpr std::string_view kComposite = R"(
  gate u0(duration) q { id q; }
  gate u2(phi, lambda) q { u(pi / 2, phi, lambda) q; }
  gate crz(a) c, q { rz(a / 2) q; rzz(-a / 2) c, q; }
  gate crx(a) c, q { h q; crz(a) c, q; h q; }
  gate cry(a) c, q { sx q; crz(a) c, q; sxdg q; }
  gate cu(theta, phi, lambda, gamma) c, q {
    p(gamma + (phi + lambda) / 2) c; crz(lambda) c, q; cry(theta) c, q; crz(phi) c, q;
  }
  gate cu3(theta, phi, lambda) c, q { cu(theta, phi, lambda, 0) c, q; }
  gate csx c, q { h q; cs c, q; h q; }
  gate cswap c, a, b { cx b, a; ccx c, a, b; cx b, a; }
  gate c3x a, b, c, q { h q; c3p(pi) a, b, c, q; h q; }
  gate c3sqrtx a, b, c, q { h q; c3p(pi / 2) a, b, c, q; h q; }
  gate c4x a, b, c, d, q { h q; c4p(pi) a, b, c, d, q; h q; }
  gate rccx a, b, q { h q; t q; cx b, q; tdg q; cx a, q; t q; cx b, q; tdg q; h q; }
  gate rc3x a, b, c, q {
    h q; t q; cx c, q; tdg q; h q;
    cx a, q; t q; cx b, q; tdg q; cx a, q; t q; cx b, q; tdg q;
    h q; t q; cx c, q; tdg q; h q;
  }
)";

Definition& declare(Scope& scope, std::string_view name, Definition::Kind kind,
                    std::size_t parameters, std::size_t qubits) {
  Definition& gate = scope.gates[name];
  gate.name = name;
  gate.kind = kind;
  gate.parameters = parameters;
  gate.qubits = qubits;
  gate.cost += static_cast<double>(kind == Definition::Kind::Phase ? qubits << qubits : qubits);
  return gate;
}

}  // namespace

const Scope& standard_gates() {
  static const Scope standard = [] {
    Scope scope;
    for (const auto& [name, ours] : kNative) {
      const Gate& gate = gate_named(ours);
      declare(scope, name, Definition::Kind::Native, gate.arguments.most, gate.arity).native =
          &gate;
    }
    for (const auto& [name, qubits] : kPhases) {
      declare(scope, name, Definition::Kind::Phase, 1, qubits);
    }
    Tokens in(kComposite);
    while (take_definition(in, scope)) {
    }
    return scope;
  }();
  return standard;
}

}  // namespace magicshot::qasm
