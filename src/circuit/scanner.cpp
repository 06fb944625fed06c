#include "circuit/scanner.h"

#include <algorithm>
#include <charconv>
#include <limits>

#include "circuit/text.h"
#include "magicshot/errors.h"

namespace magicshot {
namespace {

constexpr std::string_view kNoBreakSpace = "\xC2\xA0";

/// For a number that no double holds: whether it is too small, rather than too large.
bool underflows(std::string_view number) {
  const std::string_view digits = number.substr(0, number.find_first_of("eE"));
  Scanner exponent(number.substr(std::min(digits.size() + 1, number.size())));
  const double sign = exponent.take('-') ? -1 : 1;
  exponent.take('+');
  const double power = sign * static_cast<double>(exponent.take_integer().value_or(0));
  const auto point = static_cast<double>(std::min(digits.find('.'), digits.size()));
  return point - static_cast<double>(digits.find_first_not_of("0.")) + power < 0;
}

}  // namespace

bool Scanner::skip_blanks() {
  const std::size_t before = rest_.size();
  while (take(' ') || take('\t') || (peek() == kNoBreakSpace[0] && take(kNoBreakSpace))) {
  }
  return rest_.size() != before;
}

void Scanner::skip_space(std::string_view comment) {
  while (true) {
    skip_blanks();
    if (rest_.starts_with(comment)) skip(std::min(rest_.find('\n'), rest_.size()));
    if (!take('\n')) return;
    ++line_;
  }
}

bool Scanner::take(std::string_view text) {
  const auto same = [](char a, char b) { return upper_case(a) == upper_case(b); };
  if (!std::ranges::equal(rest_.substr(0, text.size()), text, same)) return false;
  skip(text.size());
  return true;
}

std::string_view Scanner::take_name() {
  if (is_digit(peek())) return {};
  const auto in_name = [](char c) { return is_letter(c) || is_digit(c) || c == '_'; };
  const std::string_view name(rest_.begin(), std::ranges::find_if_not(rest_, in_name));
  skip(name.size());
  return name;
}

std::optional<std::uint64_t> Scanner::take_integer() {
  std::uint64_t value = std::numeric_limits<std::uint64_t>::max();  // stays on overflow
  const char* end = std::from_chars(rest_.data(), rest_.data() + rest_.size(), value).ptr;
  if (end == rest_.data()) return std::nullopt;
  skip(end - rest_.data());
  return value;
}

std::optional<double> Scanner::take_number() {
  const bool negative = peek() == '-';
  const std::string_view digits = rest_.substr(negative || peek() == '+' ? 1 : 0);
  if (digits.empty() || !(is_digit(digits[0]) || digits[0] == '.')) return std::nullopt;
  double value = 0;  // stays on underflow
  const auto [end, error] = std::from_chars(digits.data(), digits.data() + digits.size(), value);
  if (error == std::errc::invalid_argument) return std::nullopt;
  const std::string_view number(digits.data(), end);
  if (error == std::errc::result_out_of_range && !underflows(number)) {
    fail("the number " + quote(number) + " is too large; numbers must be finite");
  }
  skip(end - rest_.data());
  return negative ? -value : value;
}

std::string Scanner::found() const {
  if (peek() == '\n') return at_end() ? "the end of the text" : "the end of the line";
  const std::string word = quote(rest_.substr(0, rest_.find_first_of(" \t\n", 1)));
  const bool ascii = static_cast<unsigned char>(peek()) < 0x80;
  return ascii ? word : word + ", which starts with a character that is not ASCII";
}

void Scanner::fail(const std::string& cause) const {
  throw CircuitError(line_, cause);
}

void Scanner::fail_expecting(const std::string& expected) const {
  fail("expected " + expected + ", but found " + found());
}

}  // namespace magicshot
