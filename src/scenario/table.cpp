#include "lightcone/table.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <boost/algorithm/string.hpp>
#include <charconv>
#include <cmath>
#include <optional>
#include <regex>

#include "lightcone/error.hpp"
#include "lightcone/text_file.hpp"
#include "lightcone/units.hpp"

namespace lightcone {
namespace {

using Cells = std::vector<std::string>;

struct Record {
  std::size_t line;
  Cells cells;  // trimmed, and without empty ones at the end
};

/// Reads records as RFC 4180 has them, one at a time.
class Records {
 public:
  Records(std::string_view text, char delimiter) : text_(text), delimiter_(delimiter) {}

  /// The next that is neither blank nor a comment.
  std::optional<Record> next() {
    while (!text_.empty()) {
      Record record{line_, take_cells()};
      for (std::string& cell : record.cells) boost::trim(cell);
      while (!record.cells.empty() && record.cells.back().empty()) record.cells.pop_back();
      if (!record.cells.empty() && !record.cells.front().starts_with('#')) return record;
    }
    return std::nullopt;
  }

 private:
  bool take(char letter) {
    if (!text_.starts_with(letter)) return false;
    text_.remove_prefix(1);
    return true;
  }

  Cells take_cells() {
    Cells cells(1);
    bool quoted = false;
    while (!text_.empty()) {
      const char letter = text_.front();
      text_.remove_prefix(1);
      if (letter == '\r' || letter == '\n') {
        if (letter == '\r') take('\n');
        ++line_;
        if (!quoted) break;
      }
      if (letter == '"' && (quoted ? !take('"') : boost::all(cells.back(), boost::is_space()))) {
        quoted = !quoted;
      } else if (letter == delimiter_ && !quoted) {
        cells.emplace_back();
      } else {
        cells.back() += letter;
      }
    }
    return cells;
  }

  std::string_view text_;
  char delimiter_;
  std::size_t line_ = 1;
};

/// "Start (s)" and "start_s" are one name.
std::string letters_of(std::string name) {
  std::erase_if(name, [](unsigned char letter) { return std::isalnum(letter) == 0; });
  return boost::to_lower_copy(name);
}

Cells names_of(const std::string& column) {
  Cells names;
  boost::split(names, column, boost::is_any_of("|"));
  return names;
}

/// Those of a column's names that a header has, once for each time.
Cells found_in(const Cells& header, const std::string& column) {
  Cells found;
  for (const std::string& name : names_of(column))
    found.insert(found.end(), std::ranges::count(header, letters_of(name)), name);
  return found;
}

/// The record that names the most of the wanted columns, under the delimiter that makes it so.
struct Header {
  Records rest;
  char delimiter = ',';
  std::size_t line = 1;
  Cells names;
  std::size_t matches = 0;
};

Header find_header(std::string_view text, const Cells& columns) {
  constexpr int most_title_rows = 100;
  Header best{{"", ','}, ',', 1, {}, 0};
  for (const char delimiter : {',', ';', '\t', '|'}) {
    Records records(text, delimiter);
    for (int row = 0; row <= most_title_rows && best.matches < columns.size(); ++row) {
      std::optional<Record> record = records.next();
      if (!record) break;
      std::ranges::transform(record->cells, record->cells.begin(), letters_of);
      const std::size_t matches = std::ranges::count_if(
          columns, [&](const std::string& column) { return !found_in(record->cells, column).empty(); });
      if (matches > best.matches) best = {records, delimiter, record->line, record->cells, matches};
    }
  }
  return best;
}

/// True if `mark` splits the digits into groups of three, as in 1,000,000.
bool groups_thousands(const std::string& digits, char mark) {
  Cells groups;
  boost::split(groups, digits, [&](char letter) { return letter == mark; });
  return groups.size() > 1 && !groups[0].empty() && groups[0].size() <= 3 && groups[0][0] != '0' &&
         std::all_of(groups.begin() + 1, groups.end(), [](const std::string& group) {
           return group.size() == 3 && boost::all(group, boost::is_digit());
         });
}

/// The number with a decimal point and no grouping; nothing if its one mark could be either. `decimal` is the mark
/// that the file's delimiter suggests.
std::optional<std::string> plain_number(std::string cell, char decimal) {
  for (const char* gap : {" ", "_", "'", "\u00a0", "\u202f"}) boost::erase_all(cell, gap);
  if (cell.starts_with('+')) cell.erase(0, 1);
  const std::size_t first = cell.find_first_of(".,");
  const std::size_t last = cell.find_last_of(".,");
  if (first == std::string::npos) return cell;
  const char mark = cell[first];
  if (first == last) {
    if (mark != decimal && groups_thousands(cell, mark)) return std::nullopt;
  } else if (groups_thousands(mark == cell[last] ? cell : cell.substr(0, last), mark)) {
    std::erase(cell, mark);
  }
  std::ranges::replace(cell, ',', '.');
  return cell;
}

}  // namespace

std::string Table::time_column(const std::string& name) {
  return fmt::format("{0}|{0} (s)|{0} (min)|{0} (h)|{0} (d)", name);
}

Table::Table(const std::filesystem::path& file, std::vector<std::string> columns)
    : file_(file.string()), columns_(std::move(columns)) {
  const std::string text = read_text_file(file);
  if (text.find('\0') != std::string::npos) throw InputError(file_ + ":1: not UTF-8 text; save it as CSV UTF-8");
  Header header = find_header(text, columns_);
  delimiter_ = header.delimiter;
  std::vector<std::size_t> positions;
  Cells wanted;
  for (const std::string& column : columns_) wanted.push_back(names_of(column).front());
  for (std::string& column : columns_) {
    const Cells found = found_in(header.names, column);
    if (found.size() != 1) {
      throw InputError(fmt::format("{}:{}: {} column {}; the header must name {}", file_, header.line,
                                   found.empty() ? "no" : "more than one", wanted[positions.size()],
                                   fmt::join(wanted, ", ")));
    }
    column = found.front();
    positions.push_back(std::ranges::find(header.names, letters_of(column)) - header.names.begin());
  }
  while (std::optional<Record> record = header.rest.next()) {
    if (record->cells.size() > header.names.size()) {
      throw InputError(fmt::format("{}:{}: {} cells under a header of {}; a number with a comma needs quotes", file_,
                                   record->line, record->cells.size(), header.names.size()));
    }
    record->cells.resize(header.names.size());
    Row& row = rows_.emplace_back(Row{record->line, {}});
    for (const std::size_t position : positions) row.cells.push_back(std::move(record->cells[position]));
  }
}

double Table::number(std::size_t row, std::size_t column, double least, double most) const {
  const std::optional<std::string> digits = plain_number(rows_[row].cells[column], delimiter_ == ';' ? ',' : '.');
  if (!digits) refuse(row, column, "the mark could be for decimals or for thousands; write 1.25 or 1250");
  double number = 0;
  const auto [end, error] = std::from_chars(digits->data(), digits->data() + digits->size(), number);
  if (error != std::errc{} || *end != '\0' || std::isnan(number)) refuse(row, column, "expected a number");
  if (number < least || number > most) refuse(row, column, fmt::format("must be {} to {}", least, most));
  return number;
}

std::int64_t Table::integer(std::size_t row, std::size_t column, std::int64_t least, std::int64_t most) const {
  const double value = number(row, column, static_cast<double>(least), static_cast<double>(most));
  if (value != std::floor(value)) refuse(row, column, "expected a whole number");
  return static_cast<std::int64_t>(value);
}

Table::Time Table::time(std::size_t row, std::size_t column) const {
  std::string cell = text(row, column);
  static const std::regex date(
      R"((\d{4})-(\d\d)-(\d\d)(?:[T ]([01]?\d|2[0-3]):([0-5]\d)(?::([0-5]\d(?:\.\d+)?))?Z?)?)");
  if (std::smatch parts; std::regex_match(cell, parts, date)) {
    const auto part = [&](int index) { return parts[index].matched ? std::stod(parts[index]) : 0; };
    const auto day = std::chrono::year(std::stoi(parts[1])) / std::stoi(parts[2]) / std::stoi(parts[3]);
    if (!day.ok()) refuse(row, column, "there is no such day");
    return {std::chrono::sys_days(day).time_since_epoch() + Seconds{(((part(4) * 60) + part(5)) * 60) + part(6)}, true};
  }
  if (cell.find_first_of("/:") != std::string::npos) refuse(row, column, "write a date in UTC, as 2026-03-04 12:00:00");
  const std::string& name = columns_[column];
  if (name.ends_with(')') && (cell.empty() || std::isalpha(static_cast<unsigned char>(cell.back())) == 0)) {
    const std::size_t open = name.rfind('(') + 1;
    cell = fmt::format("{} {}", number(row, column, 0, 1e12), name.substr(open, name.size() - open - 1));
  } else if (delimiter_ == ';') {
    std::ranges::replace(cell, ',', '.');
  }
  try {
    return {Seconds{parse_quantity(cell, Dimension::time)}, false};
  } catch (const InputError& error) {
    refuse(row, column, fmt::format("{}; or state the unit in the header, as {} (s)", error.what(), name));
  }
}

void Table::refuse(std::size_t row, std::size_t column, std::string_view cause) const {
  throw InputError(
      fmt::format("{}:{}: {} = \"{}\": {}", file_, rows_[row].line, columns_[column], rows_[row].cells[column], cause));
}

}  // namespace lightcone
