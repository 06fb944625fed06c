#include "circuit/text.h"

#include <algorithm>
#include <array>
#include <charconv>
#include <vector>

#include "magicshot/errors.h"
#include "magicshot/limits.h"

namespace magicshot {
namespace {

using namespace std::string_view_literals;

constexpr std::string_view kUtf8Mark = "\xEF\xBB\xBF";

std::uint8_t byte_at(std::string_view text, std::size_t i) {
  return static_cast<std::uint8_t>(text[i]);
}

bool continues_character(char c) {
  return (static_cast<std::uint8_t>(c) & 0xC0) == 0x80;
}
bool is_scalar(char32_t code) {
  return code < 0xD800 || (code >= 0xE000 && code < 0x110000);
}

void append_utf8(char32_t code, std::string& out) {
  if (!is_scalar(code)) code = 0xFFFD;
  constexpr std::array<char32_t, 4> kLead = {0x00, 0xC0, 0xE0, 0xF0};
  int trailing = int{code >= 0x80} + int{code >= 0x800} + int{code >= 0x10000};
  out += static_cast<char>(kLead[trailing] | code >> (6 * trailing));
  while (trailing-- > 0) out += static_cast<char>(0x80 | (code >> (6 * trailing) & 0x3F));
}

/// The bytes of the valid multi-byte character that `text` starts with; 0 if there is none.
std::size_t multibyte_length(std::string_view text) {
  constexpr std::array<char32_t, 5> kSmallest = {0, 0, 0x80, 0x800, 0x10000};
  const std::uint8_t lead = byte_at(text, 0);
  const std::size_t length = 2 + std::size_t{lead >= 0xE0} + std::size_t{lead >= 0xF0};
  if (lead < 0xC0 || lead >= 0xF8 || text.size() < length) return 0;
  char32_t code = lead & (0x7F >> length);
  for (std::size_t i = 1; i < length; ++i) {
    if (!continues_character(text[i])) return 0;
    code = code << 6 | (byte_at(text, i) & 0x3F);
  }
  return code >= kSmallest[length] && is_scalar(code) ? length : 0;
}

char32_t from_windows_1252(std::uint8_t byte) {
  // The rest of the code page is Latin-1.
  constexpr std::u16string_view kFrom0x80 = u"€\x81‚ƒ„…†‡ˆ‰Š‹Œ\x8DŽ\x8F\x90‘’“”•–—˜™š›œ\x9DžŸ";
  return byte < 0xA0 ? kFrom0x80[byte - 0x80] : byte;
}

std::string from_wide(std::string_view bytes, std::size_t width, bool big_endian) {
  if (bytes.size() % width != 0) {
    throw CircuitError(0, "the text looks like UTF-" + std::to_string(8 * width) +
                              " but ends inside a character; save it again, as UTF-8");
  }
  const auto unit = [&](std::size_t at) {
    char32_t code = 0;
    for (std::size_t i = 0; i < width; ++i) {
      code = code << 8 | byte_at(bytes, at + (big_endian ? i : width - 1 - i));
    }
    return code;
  };
  std::string out;
  for (std::size_t at = 0; at < bytes.size(); at += width) {
    char32_t code = unit(at);
    if (code >> 10 == 0x36 && at + width < bytes.size() && unit(at + width) >> 10 == 0x37) {
      at += width;
      code = 0x10000 + ((code & 0x3FF) << 10 | (unit(at) & 0x3FF));
    }
    append_utf8(code, out);
  }
  return out;
}

std::string from_narrow(std::string_view bytes) {
  std::string out;
  out.reserve(bytes.size());
  while (true) {
    // Files joined end to end have a mark at the start of each.
    if (bytes.starts_with(kUtf8Mark) && (out.empty() || out.back() == '\n')) {
      bytes.remove_prefix(kUtf8Mark.size());
      continue;
    }
    if (bytes.empty()) return out;
    const auto special = [](char c) { return c == '\r' || static_cast<std::uint8_t>(c) >= 0x80; };
    auto used = static_cast<std::size_t>(std::ranges::find_if(bytes, special) - bytes.begin());
    if (used == 0 && bytes[0] != '\r') used = multibyte_length(bytes);
    if (used > 0) {
      out += bytes.substr(0, used);
    } else if (bytes[0] != '\r') {
      append_utf8(from_windows_1252(byte_at(bytes, 0)), out);
    } else if (!bytes.starts_with("\r\n")) {
      out += '\n';
    }
    bytes.remove_prefix(std::max<std::size_t>(used, 1));
  }
}

std::string to_utf8(std::string_view bytes) {
  if (bytes.starts_with("\xFF\xFE\0\0"sv)) return from_narrow(from_wide(bytes, 4, false));
  if (bytes.starts_with("\0\0\xFE\xFF"sv)) return from_narrow(from_wide(bytes, 4, true));
  // With no mark, the zero half of the first character gives UTF-16 away.
  if (bytes.size() >= 2) {
    const bool little = bytes.starts_with("\xFF\xFE") || (bytes[0] != 0 && bytes[1] == 0);
    const bool big = bytes.starts_with("\xFE\xFF") || (bytes[0] == 0 && bytes[1] != 0);
    if (little || big) return from_narrow(from_wide(bytes, 2, big));
  }
  return from_narrow(bytes);
}

void check_line_lengths(std::string_view text) {
  for (std::uint32_t line = 1; text.size() > limits::kMaxLineBytes; ++line) {
    const std::size_t length = text.find('\n');
    if (length > limits::kMaxLineBytes) {
      throw LimitError(line_prefix(line) + "the line passes the limit of " +
                       counted(limits::kMaxLineBytes, "byte") + "; split it into several");
    }
    text.remove_prefix(length + 1);
  }
}

/// Insertions, deletions, changes and swaps of neighbours.
std::size_t edit_distance(std::string_view a, std::string_view b) {
  const std::size_t columns = b.size() + 1;
  std::vector<std::size_t> table((a.size() + 1) * columns);
  const auto at = [&](std::size_t i, std::size_t j) -> auto& {
    return table[i * columns + j];
  };
  for (std::size_t i = 0; i <= a.size(); ++i) {
    for (std::size_t j = 0; j <= b.size(); ++j) {
      if (i == 0 || j == 0) {
        at(i, j) = i + j;
        continue;
      }
      at(i, j) = std::min({at(i - 1, j) + 1, at(i, j - 1) + 1,
                           at(i - 1, j - 1) + std::size_t{a[i - 1] != b[j - 1]}});
      if (i > 1 && j > 1 && a[i - 1] == b[j - 2] && a[i - 2] == b[j - 1]) {
        at(i, j) = std::min(at(i, j), at(i - 2, j - 2) + 1);
      }
    }
  }
  return table.back();
}

}  // namespace

std::string decode_text(std::string_view bytes) {
  std::string text = to_utf8(bytes);
  check_line_lengths(text);
  return text;
}

std::string upper_case(std::string_view text) {
  std::string upper(text);
  for (char& c : upper) c = upper_case(c);
  return upper;
}

std::string number_text(double value) {
  std::array<char, 32> digits{};
  // Without a format, 0.0001 and 100000 would come out with exponents.
  const double size = value < 0 ? -value : value;
  const auto format = size == 0 || (size >= 1e-4 && size < 1e16) ? std::chars_format::fixed
                                                                 : std::chars_format::scientific;
  char* const first = digits.data();
  return {first, std::to_chars(first, first + digits.size(), value, format).ptr};
}

std::string quote(std::string_view text) {
  constexpr std::size_t kLongest = 60;
  constexpr std::string_view kHex = "0123456789ABCDEF";
  std::string out = "'";
  while (!text.empty() && out.size() < kLongest) {
    const std::uint8_t byte = byte_at(text, 0);
    const std::size_t length = byte >= 0x20 && byte < 0x7F ? 1 : multibyte_length(text);
    if (length == 0) out += {'\\', 'x', kHex[byte >> 4], kHex[byte & 15]};
    out += text.substr(0, length);
    text.remove_prefix(std::max<std::size_t>(length, 1));
  }
  return out + (text.empty() ? "'" : "...'");
}

std::string counted(std::uint64_t count, std::string_view noun) {
  return std::to_string(count) + " " + std::string(noun) + (count == 1 ? "" : "s");
}

std::string line_prefix(std::uint32_t line) {
  return line == 0 ? "" : "line " + std::to_string(line) + ": ";
}

std::string_view nearest_name(std::string_view name, std::span<const std::string_view> names) {
  constexpr std::size_t kLongest = 64;
  if (name.size() > kLongest) return {};
  const std::string upper = upper_case(name);
  std::string_view nearest;
  std::size_t distance = 2 + name.size() / 4;
  for (const std::string_view candidate : names) {
    if (candidate.size() > 2 * kLongest) continue;
    const std::size_t edits = edit_distance(upper, upper_case(candidate));
    if (edits < distance && edits < name.size()) {
      distance = edits;
      nearest = candidate;
    }
  }
  return nearest;
}

bool has_comma_in_number(std::string_view list) {
  if (list.find('.') != std::string_view::npos) return false;
  for (std::size_t i = 1; i + 1 < list.size(); ++i) {
    if (list[i] == ',' && is_digit(list[i - 1]) && is_digit(list[i + 1])) return true;
  }
  return false;
}

std::string decimal_comma_cause(std::string_view list) {
  return quote(list) +
         " seems to have a decimal comma, but commas separate arguments; write a decimal point, "
         "as in 0.5";
}

std::string did_you_mean(std::string_view suggestion) {
  return suggestion.empty() ? "" : "; did you mean " + std::string(suggestion) + "?";
}

}  // namespace magicshot
