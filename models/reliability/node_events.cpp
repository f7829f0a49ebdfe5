#include "reliability/node_events.hpp"

#include <algorithm>
#include <array>
#include <utility>

namespace lightcone {
namespace {

constexpr std::size_t none = std::string_view::npos;

bool is_ruler(const Line& line) { return line.text.find_first_not_of("- ") == none; }

/// Without -p or -P, the columns have fixed widths, which a line of dashes shows. This puts tabs between them.
std::string with_tabs(const Source& source, const Line& line, const Line& ruler) {
  const auto indent_of = [&](const Line& one) {
    const std::size_t start = one.text.data() - source.text.data();
    return start - (source.text.substr(0, start).find_last_not_of(' ') + 1);
  };
  std::string row = std::string(indent_of(line), ' ').append(line.text);
  for (const std::string_view dashes : words_of(ruler.text)) {
    const std::size_t end = indent_of(ruler) + (dashes.data() - ruler.text.data()) + dashes.size();
    if (end < row.size() && row[end] == ' ') row[end] = '\t';
  }
  return row;
}

/// With -p or -P, a reason stands as it was typed, even if it has a bar. Any bars that the header lacks are taken to be
/// such, and become slashes.
std::string without_inner_bars(std::string row, std::string_view header) {
  const auto before = std::ranges::count(header.substr(0, header.find("Reason")), '|');
  auto spare = std::ranges::count(row, '|') - std::ranges::count(header, '|');
  for (std::ptrdiff_t seen = 0; char& letter : row) {
    if (letter == '|' && ++seen > before && spare-- > 0) letter = '/';
  }
  return row;
}

}  // namespace

/// Older versions have a space in the heading, and a user's script may have changed its case.
bool has_node_events(std::string_view text) {
  const std::string lower = lower_case(text);
  const std::array headings{"timestart", "time start", "time_start"};
  return std::ranges::any_of(headings, [&](std::string_view heading) { return lower.find(heading) != none; });
}

std::string node_events_as_table(const Source& source) {
  const std::vector<Line> lines = lines_of(source);
  const auto header = std::ranges::find_if(lines, has_node_events, &Line::text);
  if (lines.end() - header < 2) return std::string(source.text);
  const bool is_fixed = is_ruler(header[1]) && words_of(header[1].text).size() >= 3;
  if (!is_fixed && (header->text.find("|Reason") == none || header->text.find('"') != none))
    return std::string(source.text);
  std::string text;
  for (std::uint32_t number = 1; const Line& line : lines) {
    text.append(line.number - std::exchange(number, line.number), '\n');
    if (is_ruler(line)) continue;
    text += is_fixed ? with_tabs(source, line, header[1]) : without_inner_bars(std::string(line.text), header->text);
  }
  // sacctmgr quotes nothing, so a quotation mark is part of a reason.
  std::ranges::replace(text, '"', '\'');
  return is_fixed || source.text.ends_with('\n') ? text + '\n' : text;
}

}  // namespace lightcone
