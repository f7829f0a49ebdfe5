#pragma once

#include <cstdint>
#include <filesystem>
#include <string>
#include <string_view>
#include <vector>

#include "lightcone/text.hpp"
#include "lightcone/units.hpp"

namespace lightcone {

/// Chosen columns of a CSV file, read the same however a person or a spreadsheet saved it: with commas, semicolons
/// or tabs, in any column order and letter case, with blank rows, comments and a title above the header.
class Table {
 public:
  struct Time {
    Seconds since_zero;  // for a date, since 1970
    bool is_date;
  };

  /// A column whose header may state its unit, as "length (m)" or "start_s" do.
  static std::string with_unit(const std::string& names) { return names + " (unit)"; }
  static std::string time_column(const std::string& names) { return with_unit(names); }
  /// A column that a file may lack. Its cells are then empty.
  static std::string optional(const std::string& column) { return "[" + column + "]"; }

  /// A column may have several names, with | between them.
  Table(const std::filesystem::path& file, std::vector<std::string> columns);
  static Table parse(const Source& source, const std::vector<std::string>& columns);

  std::size_t rows() const { return lines_.size(); }
  std::size_t line(std::size_t row) const { return lines_[row]; }
  bool has(std::size_t column) const { return !columns_[column].cells.empty(); }

  /// A cell, by the position of its column among those that were asked for.
  const std::string& text(std::size_t row, std::size_t column) const;
  double number(std::size_t row, std::size_t column, double least, double most) const;
  std::int64_t integer(std::size_t row, std::size_t column, std::int64_t least, std::int64_t most) const;

  /// A number with its own unit, or else in its header's, or else in `usual_unit`. Returns it in the base unit.
  double quantity(std::size_t row, std::size_t column, Dimension dimension, std::string_view usual_unit = {}) const;

  /// A number, which may have a currency's sign or code beside it. A column must keep to one currency.
  double price(std::size_t row, std::size_t column) const;

  /// A quantity, hours:minutes:seconds, or a date in any common spelling.
  Time time(std::size_t row, std::size_t column) const;

  /// Throws "FILE:LINE: COLUMN = CELL: cause".
  [[noreturn]] void refuse(std::size_t row, std::size_t column, std::string_view cause) const;

 private:
  struct Column {
    std::string name;  // that the file has
    std::string unit;
    std::vector<std::string> cells;
    std::string decimal_marks;  // that some cell shows beyond doubt
    std::string currency;       // of the first cell that has one
  };

  Table() = default;
  double read_number(std::size_t row, std::size_t column, std::string_view digits, bool is_money = false) const;

  std::string file_;
  char delimiter_ = ',';
  std::vector<Column> columns_;
  std::vector<std::uint32_t> lines_;
  bool day_first_ = false;  // in some date that can be read in no other way
  bool month_first_ = false;
};

}  // namespace lightcone
