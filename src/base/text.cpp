#include "base/text.h"

#include <fmt/core.h>
#include <utf8proc.h>

#include <algorithm>
#include <cctype>

namespace sonde {
namespace {

struct Character {
  std::string_view bytes;
  int32_t code_point = -1;  // Negative for a byte that is not UTF-8.
};

Character take_character(std::string_view& text) {
  Character character;
  const auto size = utf8proc_iterate(reinterpret_cast<const uint8_t*>(text.data()),
                                     static_cast<ssize_t>(text.size()), &character.code_point);
  character.bytes = text.substr(0, size > 0 ? static_cast<size_t>(size) : 1);
  text.remove_prefix(character.bytes.size());
  return character;
}

size_t character_width(const Character& character) {
  return character.code_point < 0 ? 1 : utf8proc_charwidth(character.code_point);
}

bool is_plain_ascii(std::string_view text) {
  return std::ranges::all_of(text, [](char byte) { return byte >= ' ' && byte <= '~'; });
}

bool is_drawn(int32_t code_point) {
  // XML forbids these two.
  if (code_point < 0 || code_point == 0xfffe || code_point == 0xffff) return false;
  const utf8proc_category_t category = utf8proc_category(code_point);
  constexpr int32_t kNonJoiner = 0x200c;  // Persian words and emoji need the joiners.
  constexpr int32_t kJoiner = 0x200d;
  if (category == UTF8PROC_CATEGORY_CF) return code_point == kNonJoiner || code_point == kJoiner;
  return category != UTF8PROC_CATEGORY_CC && category != UTF8PROC_CATEGORY_ZL &&
         category != UTF8PROC_CATEGORY_ZP;
}

std::string escape_byte(char byte) {
  if (byte == '\n') return "\\n";
  if (byte == '\r') return "\\r";
  if (byte == '\t') return "\\t";
  return fmt::format("\\x{:02x}", static_cast<uint8_t>(byte));
}

}  // namespace

std::string printable(std::string_view bytes) {
  if (is_plain_ascii(bytes)) return std::string(bytes);
  std::string text;
  while (!bytes.empty()) {
    const Character character = take_character(bytes);
    if (is_drawn(character.code_point)) {
      text += character.bytes;
    } else if (character.bytes.size() == 1) {
      text += escape_byte(character.bytes.front());
    } else {
      text += fmt::format("\\u{:04x}", character.code_point);
    }
  }
  return text;
}

std::string shell_quote(std::string_view word) {
  const auto is_safe = [](char byte) {
    return std::isalnum(static_cast<uint8_t>(byte)) != 0 ||
           std::string_view("+,-./:=@_").find(byte) != std::string_view::npos;
  };
  if (!word.empty() && std::ranges::all_of(word, is_safe)) return std::string(word);

  const bool needs_escapes = printable(word) != word;
  std::string quoted = needs_escapes ? "$'" : "'";
  for (const char byte : word) {
    if (needs_escapes && (byte < ' ' || byte > '~' || byte == '\'' || byte == '\\')) {
      quoted += escape_byte(byte);
    } else if (byte == '\'') {
      quoted += "'\\''";
    } else {
      quoted += byte;
    }
  }
  return quoted + "'";
}

size_t display_width(std::string_view text) {
  if (is_plain_ascii(text)) return text.size();
  size_t width = 0;
  while (!text.empty()) width += character_width(take_character(text));
  return width;
}

std::string elide(std::string_view text, size_t width) {
  size_t remaining = display_width(text);
  if (remaining <= width) return std::string(text);
  if (width == 0) return {};
  // The end of a name says more than its start: the function, the file.
  const size_t head_width = (width - 1) * 2 / 5;
  const size_t tail_width = width - 1 - head_width;
  std::string head;
  for (size_t passed = 0; remaining > tail_width;) {
    const Character character = take_character(text);
    passed += character_width(character);
    remaining -= character_width(character);
    if (passed <= head_width) head += character.bytes;
  }
  return head.append("…").append(text);
}

std::vector<std::string> wrap(std::string_view text, size_t width) {
  std::vector<std::string> lines(1);
  size_t used = 0;
  for (size_t start = 0; start < text.size();) {
    const std::string_view word = text.substr(start, text.find(' ', start) - start);
    const size_t word_width = display_width(word);
    if (used > 0 && used + 1 + word_width > width) {
      lines.emplace_back();
      used = 0;
    } else if (start > 0) {
      lines.back() += ' ';
      ++used;
    }
    lines.back() += word;
    used += word_width;
    start += word.size() + 1;
  }
  return lines;
}

}  // namespace sonde
