#include "cli/command.h"

#include <absl/strings/numbers.h>
#include <fmt/core.h>

#include "base/error.h"

namespace sonde {

bool Arguments::has(std::string_view name) const { return enabled(name, false); }

bool Arguments::enabled(std::string_view name, bool otherwise) const {
  const auto setting = settings.find(name);
  return setting == settings.end() ? otherwise : setting->second.enabled;
}

std::optional<std::string> Arguments::value(std::string_view name) const {
  const std::vector<std::string> all = values(name);
  if (all.empty()) return std::nullopt;
  return all.back();
}

std::vector<std::string> Arguments::values(std::string_view name) const {
  const auto setting = settings.find(name);
  return setting == settings.end() ? std::vector<std::string>{} : setting->second.values;
}

std::optional<uint64_t> Arguments::whole_number(std::string_view name) const {
  const std::optional<std::string> text = value(name);
  if (!text) return std::nullopt;
  uint64_t number = 0;
  if (!absl::SimpleAtoi(*text, &number)) {
    throw Error(fmt::format("'{}' is not a value for --{}", *text, name),
                "give a whole number that is not negative");
  }
  return number;
}

std::optional<double> Arguments::percentage(std::string_view name) const {
  const std::optional<std::string> text = value(name);
  if (!text) return std::nullopt;
  double number = 0;
  const std::string digits = text->ends_with('%') ? text->substr(0, text->size() - 1) : *text;
  if (absl::SimpleAtod(digits, &number) && number >= 0 && number <= 100) return number;
  throw Error(fmt::format("'{}' is not a value for --{}", *text, name),
              "give a percentage from 0 to 100, such as 0.5");
}

}  // namespace sonde
