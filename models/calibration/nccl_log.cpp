#include "calibration/nccl_log.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <map>
#include <utility>

namespace lightcone {
namespace {

using Words = std::vector<std::string_view>;
constexpr std::size_t none = std::string_view::npos;
constexpr std::string_view ends_early = "this row ends early; is the file cut off?";

bool has(const Words& words, std::string_view word) { return std::ranges::find(words, word) != words.end(); }

std::string_view word_after(const Words& words, std::string_view word) {
  const auto found = std::ranges::find(words, word);
  return words.end() - found > 1 ? found[1] : "";
}

/// Cuts a line off at a message of NCCL's own, which starts "HOST:PID:TID [DEVICE] NCCL INFO". Such a message may land
/// in the middle of a row, and then the row's last word runs into the host's name.
std::string_view before_message(std::string_view text) {
  return text.substr(0, std::min(text.find("] NCCL INFO"), text.find("] NCCL WARN")));
}

/// Lists how the names of data types start. Each fork of nccl-tests has its own spellings of the narrow ones.
const Words& types() {
  static const Words starts =
      words_of("char int8 uint8 int32 uint32 int64 uint64 half float double bfloat bf8 bf16 f4 f8 fp4 fp8 fp16");
  return starts;
}

bool is_type(std::string_view word) {
  return word == "int" || std::ranges::any_of(types(), [&](std::string_view start) { return word.starts_with(start); });
}

/// Returns true if the words are a row that is cut off within its size, count or type.
bool is_truncated_row(const Words& words) {
  const auto starts_type = [&](std::string_view name) { return name.starts_with(words.back()); };
  return words.size() >= 2 && words.size() <= 4 && std::all_of(words.begin(), words.end() - 1, whole_number) &&
         (whole_number(words.back()) || is_type(words.back()) || std::ranges::any_of(types(), starts_type));
}

/// Returns what a launcher put before a table's header, such as "[1,0]<stdout>:" or "0: ". It is empty if that does not
/// end as a tag does.
std::string_view tag_of(std::string_view header) {
  const std::string_view tag =
      header.substr(0, std::min({header.find('#'), header.find("size"), header.find("bytes")}));
  const std::size_t last = tag.find_last_not_of(' ');
  return last != none && tag.find_first_of(":]|>", last) == last ? tag.substr(0, last + 2) : "";
}

/// A row is printed in pieces, and a launcher may tag each. Open MPI's tags may hold a time, and then only their length
/// and their end are alike.
std::string without_tags(std::string_view text, std::string_view tag) {
  constexpr std::string_view stream = "<stdout>:";
  if (tag.find(stream) != none) tag = tag.substr(0, tag.find(stream) + stream.size());
  const std::string_view end = tag.ends_with(stream) ? stream : tag;
  std::string plain(text);
  for (std::size_t found = 0; !tag.empty() && (found = plain.find(end, found)) != none; found += end.size()) {
    const std::size_t length = std::min(tag.size(), found + end.size());
    plain.replace(found + end.size() - length, length, length, ' ');
  }
  return plain;
}

/// Returns the name of a test's program, if a line names exactly one, as a script's echo of its command does.
std::string_view program_in(std::string_view text) {
  Words names = words_of(text, " \t#:/=\"'");
  std::erase_if(names, [](std::string_view word) { return !word.ends_with("_perf"); });
  return names.size() == 1 ? names[0] : "";
}

/// Reads a log line by line. It ignores a launcher's prefix and a comment's mark at the start of a line.
class Reader {
 public:
  explicit Reader(const Source& source) : source_(source) {
    const std::vector<Line> lines = lines_of(source);
    for (const Line& line : lines) {
      const std::string_view text = before_message(line.text);
      const bool has_message = text.size() < line.text.size();
      is_interrupted_ = has_message || row_line_ > 0;
      read(text, line.number);
      if (has_message) read_message(line.text.substr(text.size()));
      if (row_line_ > 0 && !has_message && tag_.empty())
        source.refuse(row_line_, &line == &lines.back() ? ends_early : "this row ends early");
    }
    if (row_line_ > 0) source.refuse(row_line_, ends_early);
    if (!runs_.empty() && is_truncated_row(words_of(lines.back().text, " \t:")))
      source.refuse(lines.back().number, ends_early);
    if (has_start_ && runs_.empty())
      source.refuse(lines.back().number, "the test ends before its table; is the file cut off?");
    if (runs_.empty()) {
      source.refuse(1,
                    "has no table of nccl-tests, with time, algbw and busbw; the name of an incident log must end "
                    "in .csv, .tsv or .json");
    }
    for (const NcclRun& run : runs_) {
      if (run.rows.empty() && run.left_out.empty())
        source.refuse(run.line, &run == &runs_.back() && !has_end_ ? "this table has no rows; is the file cut off?"
                                                                   : "this table has no rows of a known type");
    }
  }

  std::vector<NcclRun> take() && { return std::move(runs_); }

 private:
  void read_message(std::string_view message) {
    if (message.find("NCCL_ALGO set by environment to") != none) algorithm_ = word_after(words_of(message), "to");
  }

  void read(std::string_view text, std::uint32_t line) {
    const Words words = words_of(text, " \t#:");
    if (row_line_ > 0) {
      continue_row(words_of(without_tags(text, tag_)));
    } else if (has(words, "Collective") && has(words, "starting")) {
      program_ = word_after(words, "starting");
    } else if (!program_in(text).empty() && !has(words, "concluded")) {
      if (!has_start_) program_ = program_in(text);
    } else if (has(words, "nThread")) {
      if (whole_number(word_after({std::ranges::find(words, "agg"), words.end()}, "iters")) > 1U)
        source_.refuse(line, "with agg iters above 1, a time is not that of one collective; run the test without -m");
      hosts_.clear();
      has_start_ = true;
    } else if (has(words, "Rank") && has(words, "Pid") && has(words, "on")) {
      if (whole_number(word_after(words, "Group")) > 0U)
        source_.refuse(line, "the test is split into groups, and only one group of all ranks can be fitted");
      hosts_[whole_number(word_after(words, "Rank")).value_or(0)] = word_after(words, "on");
    } else if (has(words, "algbw") && has(words, "busbw")) {
      tag_ = tag_of(text);
      start_run(words, line);
    } else if (has(words, "(us)") || has(words, "(ms)")) {
      unit_ = Seconds{has(words, "(us)") ? 1e-6 : 1e-3};
    } else if (has(words, "Avg") && !runs_.empty()) {
      runs_.back().lacks_its_end = false;
      has_end_ = true;
      algorithm_ = {};
    } else if (!runs_.empty() && runs_.back().left_out.empty()) {
      start_row(words_of(without_tags(text, tag_)), line);
    }
  }

  /// Starts a new table at its header. Version 1 of nccl-tests heads its first column "bytes", and prints milliseconds.
  void start_run(const Words& header, std::uint32_t line) {
    static const Words figures = words_of("root time algbw busbw wrong error res");
    columns_ = std::ranges::count_if(header, [](std::string_view word) { return has(figures, word); });
    if (has(header, "cputime")) source_.refuse(line, "cputime is not the collective's time; run the test without -C 1");
    if (!has(header, "time") || !(has(header, "size") || has(header, "bytes")))
      source_.refuse(line, "unknown version of the table: expected the columns size, time, algbw and busbw");
    has_root_ = has(header, "root");
    unit_ = Seconds{has(header, "bytes") ? 1e-3 : 1e-6};
    NcclRun& run = runs_.emplace_back(NcclRun{source_.name, line});
    if (!program_.empty()) run.name_test(std::exchange(program_, {}));
    run.forced_algorithm = lower_case(std::exchange(algorithm_, {}));
    has_end_ = false;
    run.lacks_its_end = std::exchange(has_start_, false);
    run.count_ranks(std::exchange(hosts_, {}));
  }

  /// Starts a row, if the line is one. A row has a size, a count and a type, then perhaps an operator and a root, and
  /// then its figures.
  void start_row(const Words& words, std::uint32_t line) {
    const auto count = std::ranges::adjacent_find(
        words, [](std::string_view one, std::string_view next) { return whole_number(one) && is_type(next); });
    if (count == words.end() || count == words.begin()) return;
    const std::optional<std::uint64_t> size = whole_number(count[-1].substr(count[-1].rfind(':') + 1));
    if (!size) return;
    row_line_ = line;
    size_ = {static_cast<double>(*size)};
    continue_row({count + 2, words.end()});
    if (row_line_ > 0 && has_root_ && figures_.empty()) figures_.push_back(-1);  // The root ran into a message.
  }

  void continue_row(const Words& words) {
    for (const std::string_view word : words) {
      if (const std::optional<double> number = word == "N/A" ? 0 : real_number(word)) figures_.push_back(*number);
    }
    const std::size_t first = has_root_ ? 1 : 0;
    if (figures_.size() < (is_interrupted_ ? first + 3 : columns_)) return;
    const NcclRun::Row row{size_, figures_[first] * unit_, figures_[first + 1], figures_[first + 2]};
    if (size_.value > 0 && !row.is_consistent()) {
      source_.refuse(row_line_, "algbw is not size over time, so the row is damaged or of an unknown version");
    }
    if (size_.value > 0) runs_.back().rows.push_back(row);
    figures_.clear();
    row_line_ = 0;
  }

  const Source& source_;
  std::vector<NcclRun> runs_;
  /// `program_`, `algorithm_`, `hosts_` and `has_start_` hold what has been read for the next table.
  std::string_view program_;
  std::string_view algorithm_;
  std::map<std::uint64_t, std::string> hosts_;
  bool has_start_ = false;
  /// This is set once the last table's closing line has been read.
  bool has_end_ = false;
  /// The table has this many numeric columns after the size and count.
  std::size_t columns_ = 0;
  bool has_root_ = false;
  Seconds unit_{};
  std::string_view tag_;
  /// This is the line on which an unfinished row began, or 0 if there is none.
  std::uint32_t row_line_ = 0;
  /// This is set while a message of NCCL's interrupts the row.
  bool is_interrupted_ = false;
  Bytes size_;
  std::vector<double> figures_;
};

std::string letters_of(std::string_view name) {
  std::string letters = lower_case(name);
  std::erase_if(letters, [](char letter) { return letter < 'a' || letter > 'z'; });
  return letters;
}

}  // namespace

bool NcclRun::Row::is_consistent() const {
  constexpr Seconds longest{1e5};
  constexpr Bytes largest{1e15};
  constexpr double last_digits = 0.02;  // GB/s
  const double exact = (size / time).value / 1e9;
  const double least = may_lack_algbw() ? exact / 2 : exact;
  return time.count() > 0 && time.count() < longest.count() && size.value <= largest.value &&
         algbw >= (0.9 * least) - last_digits && algbw <= (1.1 * exact) + last_digits;
}

/// A program that was given a name of its own says nothing.
void NcclRun::name_test(std::string_view program) {
  const std::string_view name = program.substr(program.rfind('/') + 1);
  collective = collective_named_in(name);
  if (name.starts_with("alltoallv")) collective.reset();
  if (!collective && name.find("_perf") != none) left_out = name;
}

void NcclRun::count_ranks(const std::map<std::uint64_t, std::string>& hosts) {
  const Source source{file, {}};
  std::map<std::string_view, std::uint32_t> tally;
  for (std::uint32_t expected = 0; const auto& [rank, host] : hosts) {
    if (rank != expected) source.refuse(line, fmt::format("rank {} is missing from the test's devices", expected));
    ++tally[host];
    gpus = ++expected;
  }
  for (const auto& [host, count] : tally) {
    if (gpus_per_node.value_or(count) != count)
      source.refuse(
          line, fmt::format("{} has {} ranks and another host {}; they must be alike", host, count, *gpus_per_node));
    gpus_per_node = count;
  }
}

bool is_nccl_log(const Source& source) {
  const auto holds = [&](std::string_view word) { return source.text.find(word) != none; };
  return (holds(" algbw ") && holds(" busbw ")) || holds("\"nccl_version\"") || holds("\"bus_bw\"");
}

std::vector<NcclRun> read_nccl_log(const Source& source) {
  const bool is_json = trimmed(source.plain_text()).starts_with('{') && source.text.find(" busbw ") == none;
  return is_json ? std::vector{read_nccl_json(source)} : Reader(source).take();
}

std::optional<Collective> collective_named_in(std::string_view name) {
  const std::string letters = letters_of(name);
  for (std::size_t index = 0; index < collective_names.size(); ++index) {
    if (letters.find(letters_of(collective_names.at(index))) != none) return static_cast<Collective>(index);
  }
  return std::nullopt;
}

}  // namespace lightcone
