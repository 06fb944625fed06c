#include "support/gate_matrices.h"

#include <cmath>
#include <functional>
#include <map>
#include <numbers>
#include <stdexcept>
#include <string>

namespace magicshot::testing {
namespace {

constexpr Complex kI{0, 1};

template <typename Entry>
Matrix tabulate(std::size_t size, Entry entry) {
  Matrix result{size, {}};
  for (std::size_t i = 0; i < size * size; ++i) result.entries.push_back(entry(i / size, i % size));
  return result;
}

Matrix operator*(Complex factor, const Matrix& m) {
  return tabulate(m.size, [&](auto r, auto c) { return factor * m.at(r, c); });
}

Matrix operator+(const Matrix& a, const Matrix& b) {
  return tabulate(a.size, [&](auto r, auto c) { return a.at(r, c) + b.at(r, c); });
}

Matrix operator-(const Matrix& a, const Matrix& b) {
  return a + Complex(-1) * b;
}

Matrix operator*(const Matrix& a, const Matrix& b) {
  return tabulate(a.size, [&](auto r, auto c) {
    Complex sum = 0;
    for (std::size_t k = 0; k < a.size; ++k) sum += a.at(r, k) * b.at(k, c);
    return sum;
  });
}

Matrix kron(const Matrix& a, const Matrix& b) {
  return tabulate(a.size * b.size, [&](auto r, auto c) {
    return a.at(r / b.size, c / b.size) * b.at(r % b.size, c % b.size);
  });
}

Matrix identity(std::size_t size) {
  return tabulate(size, [](auto r, auto c) { return Complex(r == c ? 1 : 0); });
}

Matrix pauli(std::string_view letters) {
  Matrix result = identity(1);
  for (const char letter : letters) {
    if (letter == 'I') result = kron(result, identity(2));
    if (letter == 'X') result = kron(result, {2, {0, 1, 1, 0}});
    if (letter == 'Y') result = kron(result, {2, {0, -kI, kI, 0}});
    if (letter == 'Z') result = kron(result, {2, {1, 0, 0, -1}});
  }
  return result;
}

Matrix rotation(std::string_view axis, double half_turns) {
  const Matrix p = pauli(axis);
  const double angle = half_turns * std::numbers::pi / 2;
  return std::cos(angle) * identity(p.size) - kI * std::sin(angle) * p;
}

/// Applies `gate` where the one-qubit Pauli `control` is -1.
Matrix controlled(const Matrix& control, const Matrix& gate) {
  return 0.5 *
         (kron(identity(2) + control, identity(gate.size)) + kron(identity(2) - control, gate));
}

Matrix phase(double half_turns) {
  return {2, {1, 0, 0, std::polar(1.0, half_turns * std::numbers::pi)}};
}

std::map<std::string, Matrix, std::less<>> fixed_gates() {
  const Matrix i = pauli("I");
  const Matrix x = pauli("X");
  const Matrix y = pauli("Y");
  const Matrix z = pauli("Z");
  const auto half_turn = [](const Matrix& axis) { return std::sqrt(0.5) * axis; };
  const auto third_turn = [&](const Matrix& axis) { return 0.5 * (i - kI * axis); };
  const auto third_turn_back = [&](const Matrix& axis) { return 0.5 * (i + kI * axis); };
  const Matrix swap{4, {1, 0, 0, 0, 0, 0, 1, 0, 0, 1, 0, 0, 0, 0, 0, 1}};

  std::map<std::string, Matrix, std::less<>> gates = {
      {"I", i},
      {"X", x},
      {"Y", y},
      {"Z", z},
      {"II", identity(4)},
      {"H", half_turn(x + z)},
      {"H_XY", half_turn(x + y)},
      {"H_YZ", half_turn(y + z)},
      {"H_NXY", half_turn(y - x)},
      {"H_NXZ", half_turn(z - x)},
      {"H_NYZ", half_turn(z - y)},
      {"C_XYZ", third_turn(x + y + z)},
      {"C_ZYX", third_turn_back(x + y + z)},
      {"C_ZYNX", third_turn(y + z - x)},
      {"C_NXYZ", third_turn_back(y + z - x)},
      {"C_ZNYX", third_turn(x + z - y)},
      {"C_XNYZ", third_turn_back(x + z - y)},
      {"C_NZYX", third_turn(x + y - z)},
      {"C_XYNZ", third_turn_back(x + y - z)},
      {"S", phase(0.5)},
      {"S_DAG", phase(-0.5)},
      {"T", phase(0.25)},
      {"T_DAG", phase(-0.25)},
      {"SWAP", swap},
      {"ISWAP", {4, {1, 0, 0, 0, 0, 0, kI, 0, 0, kI, 0, 0, 0, 0, 0, 1}}},
      {"ISWAP_DAG", {4, {1, 0, 0, 0, 0, 0, -kI, 0, 0, -kI, 0, 0, 0, 0, 0, 1}}},
      {"CXSWAP", swap * controlled(z, x)},
      {"SWAPCX", controlled(z, x) * swap},
      {"CZSWAP", swap * controlled(z, z)},
      {"CH", controlled(z, half_turn(x + z))},
      {"CS", controlled(z, phase(0.5))},
      {"CS_DAG", controlled(z, phase(-0.5))},
      {"CCX", controlled(z, controlled(z, x))},
      {"CCZ", controlled(z, controlled(z, z))},
  };
  for (const std::string axis : {"X", "Y", "XX", "YY", "ZZ"}) {
    gates["SQRT_" + axis] = rotation(axis, 0.5);
    gates["SQRT_" + axis + "_DAG"] = rotation(axis, -0.5);
  }
  return gates;
}

}  // namespace

std::string_view controlled_paulis(std::string_view name) {
  static const std::map<std::string_view, std::string_view> pairs = {
      {"CX", "ZX"},  {"CY", "ZY"},  {"CZ", "ZZ"},  {"XCX", "XX"}, {"XCY", "XY"},
      {"XCZ", "XZ"}, {"YCX", "YX"}, {"YCY", "YY"}, {"YCZ", "YZ"}};
  const auto found = pairs.find(name);
  return found == pairs.end() ? std::string_view() : found->second;
}

Matrix gate_matrix(std::string_view name, std::span<const double> arguments) {
  static const auto gates = fixed_gates();
  if (const auto found = gates.find(name); found != gates.end()) return found->second;
  if (const auto pair = controlled_paulis(name); !pair.empty()) {
    return controlled(pauli(pair.substr(0, 1)), pauli(pair.substr(1)));
  }
  if (name.starts_with("R_")) return rotation(name.substr(2), arguments[0]);
  if (name == "U3") {
    return rotation("Z", arguments[1]) * rotation("Y", arguments[0]) * rotation("Z", arguments[2]);
  }
  throw std::invalid_argument("the reference simulator has no matrix for " + std::string(name));
}

}  // namespace magicshot::testing
