#pragma once

#include <cstdint>
#include <filesystem>
#include <string>
#include <string_view>
#include <vector>

#include "lightcone/time.hpp"

namespace lightcone {

/// Chosen columns of a CSV file, read the same however a person or a spreadsheet saved it: with commas, semicolons
/// or tabs, in any column order and letter case, with blank rows, comments and a title above the header.
class Table {
 public:
  struct Time {
    Seconds since_zero;  // for a date, since 1970
    bool is_date;
  };

  /// A column of times, whose header may state their unit, as "start (h)" or "start_s" do.
  static std::string time_column(const std::string& name);

  /// A column may have several names, with | between them.
  Table(const std::filesystem::path& file, std::vector<std::string> columns);

  std::size_t rows() const { return rows_.size(); }

  /// A cell, by the position of its column among those that were asked for.
  double number(std::size_t row, std::size_t column, double least, double most) const;
  std::int64_t integer(std::size_t row, std::size_t column, std::int64_t least, std::int64_t most) const;

  const std::string& text(std::size_t row, std::size_t column) const { return rows_[row].cells[column]; }

  /// A number in its header's unit, a time with its own unit, or a date such as 2026-03-04 12:00:00.
  Time time(std::size_t row, std::size_t column) const;

  /// Throws "FILE:LINE: COLUMN = CELL: cause".
  [[noreturn]] void refuse(std::size_t row, std::size_t column, std::string_view cause) const;

 private:
  struct Row {
    std::size_t line;
    std::vector<std::string> cells;
  };

  std::string file_;
  std::vector<std::string> columns_;  // each by the name that the file has
  char delimiter_ = ',';
  std::vector<Row> rows_;
};

}  // namespace lightcone
