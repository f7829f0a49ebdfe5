#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace lightcone {

/// A user's text, and what messages call it.
struct Source {
  std::string name;
  std::string_view text;

  /// Throws "NAME:LINE: cause".
  [[noreturn]] void refuse(std::size_t line, std::string_view cause) const;

  /// Without a byte-order mark. Refuses UTF-16 and other binary files.
  std::string_view plain_text() const;
};

struct Line {
  std::uint32_t number;  // from 1
  std::string_view text;
};

/// The lines that are not blank, trimmed, whichever system ended them.
std::vector<Line> lines_of(const Source& source);

std::string_view trimmed(std::string_view text);
std::vector<std::string_view> words_of(std::string_view text, std::string_view separators = " \t");
std::string lower_case(std::string_view text);

/// The start of some text, in quotes, for a message.
std::string excerpt(std::string_view text);

/// None unless all of the word is the number.
std::optional<std::uint64_t> whole_number(std::string_view word);
std::optional<double> real_number(std::string_view word);

/// True if a name matches one of some shell patterns, in any letter case.
bool matches_any(const std::string& name, const std::vector<std::string>& patterns);

/// The order in which people count names: node9 comes before node10.
bool counts_before(std::string_view a, std::string_view b);

}  // namespace lightcone
