// Text as people save it, and as messages quote it.
#pragma once

#include <cstdint>
#include <span>
#include <string>
#include <string_view>

namespace magicshot {

/// Valid UTF-8 whose lines end in "\n", with no byte-order mark, from UTF-8, UTF-16, UTF-32 or
/// Windows-1252 with any line ends. Throws a LimitError for a line past limits::kMaxLineBytes.
std::string decode_text(std::string_view bytes);

inline bool is_digit(char c) {
  return c >= '0' && c <= '9';
}
inline bool is_letter(char c) {
  return (c >= 'A' && c <= 'Z') || (c >= 'a' && c <= 'z');
}
inline char upper_case(char c) {
  return c >= 'a' && c <= 'z' ? static_cast<char>(c - 32) : c;
}
std::string upper_case(std::string_view text);

/// The shortest digits that read back as the same number.
std::string number_text(double value);

/// In quotes, cut short if it is long, with control characters spelt out.
std::string quote(std::string_view text);

/// "1 target", "2 targets".
std::string counted(std::uint64_t count, std::string_view noun);

/// "line 3: ", or nothing for line 0.
std::string line_prefix(std::uint32_t line);

/// The first of the names that differ least from `name`, in any case; empty when none is near.
std::string_view nearest_name(std::string_view name, std::span<const std::string_view> names);

/// Whether a list of arguments has no decimal point, and a comma with digits on both sides.
bool has_comma_in_number(std::string_view list);
std::string decimal_comma_cause(std::string_view list);

/// "; did you mean X?", or nothing for an empty suggestion.
std::string did_you_mean(std::string_view suggestion);

}  // namespace magicshot
