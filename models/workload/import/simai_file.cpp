#include "workload/import/simai_file.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <map>

#include "fabric/cluster.hpp"

namespace lightcone {
namespace {

using Over = SimaiWorkload::Over;

double amount_of(const Source& source, const Line& line, std::string_view word) {
  const double amount = real_number(word).value_or(-1);
  if (amount < 0 || amount > 1e15) source.refuse(line.number, excerpt(word) + ": expected a number from 0 to 10^15");
  return amount;
}

/// Reads the pairs of key and value that follow a policy's name. Keys that are absent get their defaults.
std::map<std::string, double> read_keys(const Source& source, const Line& line,
                                        const std::vector<std::string_view>& words) {
  std::map<std::string, double> values{{"model_parallel_npu_group", 1},
                                       {"ep", 1},
                                       {"pp", 1},
                                       {"vpp", 1},
                                       {"ga", 1},
                                       {"all_gpus", 0},
                                       {"pp_comm", 0},
                                       {"checkpoints", 0},
                                       {"checkpoint_initiates", 0}};
  for (std::size_t place = 1; place < words.size(); place += 2) {
    const std::string key = lower_case(words[place]);
    const auto value = values.find(key == "expert_parallel_npu_group" ? "ep" : key);
    if (value == values.end()) source.refuse(line.number, "unknown key " + excerpt(words[place]));
    if (place + 1 == words.size()) source.refuse(line.number, value->first + " has no value");
    value->second = amount_of(source, line, words[place + 1]);
    if (value->first.starts_with("checkpoint") && value->second > 0)
      source.refuse(line.number, "checkpoints are not built; put the recomputation in the rows' times");
  }
  return values;
}

std::string policy_of(const Line& line) { return lower_case(line.text.substr(0, line.text.find_first_of(" \t:"))); }

SimaiWorkload read_policy(const Source& source, const Line& line) {
  const std::vector<std::string_view> words = words_of(line.text, " \t:");
  const std::string policy = policy_of(line);
  if (policy != "hybrid_transformer_fwd_in_bckwd" && policy != "hybrid_transformer" && policy != "data" &&
      policy != "micro") {
    source.refuse(line.number, fmt::format("unknown policy {}; use HYBRID_TRANSFORMER_FWD_IN_BCKWD, "
                                           "HYBRID_TRANSFORMER, DATA or MICRO",
                                           excerpt(policy)));
  }
  std::map<std::string, double> values = read_keys(source, line, words);
  const auto count = [&](const std::string& key, double most) {
    const double value = values.at(key);
    if (value < 1 || value > most || value != std::floor(value))
      source.refuse(line.number, fmt::format("{} must be a whole number from 1 to {}", key, most));
    return static_cast<std::uint32_t>(value);
  };
  SimaiWorkload workload{line.number,        count("model_parallel_npu_group", 1024),
                         count("ep", 1024),  count("pp", 1024),
                         count("vpp", 1024), count("ga", 1e5)};
  const std::uint32_t least = workload.tp * workload.ep * workload.pp;
  if (least > most_gpus) source.refuse(line.number, "the NPU group × ep × pp makes too many GPUs");
  if (values.at("all_gpus") != 0) workload.gpus = count("all_gpus", most_gpus);
  if (workload.gpus.value_or(0) % least != 0)
    source.refuse(line.number, fmt::format("all_gpus must be a multiple of {}: the NPU group × ep × pp", least));
  workload.between_stages = {values.at("pp_comm")};
  return workload;
}

/// Reads a part from three words: a time in nanoseconds, a collective, and a size in bytes.
SimaiWorkload::Part read_part(const Source& source, const Line& line, const std::string_view* words, Over usual) {
  static const std::map<std::string_view, Collective> names{
      {"allreduce", Collective::all_reduce},         {"allgather", Collective::all_gather},
      {"reducescatter", Collective::reduce_scatter}, {"alltoall", Collective::all_to_all},
      {"broadcast", Collective::broadcast},          {"reduce", Collective::reduce}};
  const Seconds time{amount_of(source, line, words[0]) * 1e-9};
  const Bytes size{amount_of(source, line, words[2])};
  const std::string word = lower_case(words[1]);
  if (word == "none") return {time};
  const std::string_view name = std::string_view(word).substr(0, word.find('_'));
  const std::string suffix = word.substr(name.size());
  if (!names.contains(name) || (!suffix.empty() && suffix != "_ep" && suffix != "_dp_ep")) {
    source.refuse(line.number, fmt::format("unknown collective {}; use NONE, or ALLREDUCE, ALLGATHER, REDUCESCATTER, "
                                           "ALLTOALL, BROADCAST or REDUCE, which may end in _EP or _DP_EP",
                                           excerpt(words[1])));
  }
  return {time, names.at(name), suffix.empty() ? usual : suffix == "_ep" ? Over::expert : Over::expert_data, size};
}

/// A row has a name, a field that is not used, three parts, and the time of the update in nanoseconds.
SimaiWorkload::Row read_row(const Source& source, const Line& line, bool is_last) {
  constexpr std::size_t fields = 12;
  const std::vector<std::string_view> words = words_of(line.text);
  if (words.size() != fields) {
    source.refuse(line.number, fmt::format("a row has {} fields, and this has {}{}", fields, words.size(),
                                           is_last && words.size() < fields ? "; is the file cut off?" : ""));
  }
  return {std::string(words[0]), read_part(source, line, &words[2], Over::tensor),
          read_part(source, line, &words[5], Over::tensor), read_part(source, line, &words[8], Over::data),
          Seconds{amount_of(source, line, words[11]) * 1e-9}};
}

}  // namespace

SimaiWorkload read_simai_workload(const Source& source) {
  std::vector<Line> lines = lines_of(source);
  std::erase_if(lines, [](const Line& line) { return line.text.starts_with('#'); });
  if (lines.empty()) source.refuse(1, "is empty");
  SimaiWorkload workload = read_policy(source, lines[0]);
  const std::uint64_t count = lines.size() > 1 ? whole_number(lines[1].text).value_or(0) : 0;
  if (count == 0)
    source.refuse(lines[0].number + 1,
                  fmt::format("expected the number of rows{}", lines.size() == 1 ? "; is the file cut off?" : ""));
  for (std::size_t index = 2; index < lines.size(); ++index)
    workload.rows.push_back(read_row(source, lines[index], index + 1 == lines.size()));
  if (workload.rows.size() != count) {
    source.refuse(lines.back().number,
                  fmt::format("{} rows end here, but line {} says {}{}", workload.rows.size(), lines[1].number, count,
                              workload.rows.size() < count ? "; is the file cut off?" : ""));
  }
  // This policy runs the collectives of the weight gradients, and nothing else.
  if (policy_of(lines[0]) == "micro") {
    for (SimaiWorkload::Row& row : workload.rows) {
      row.forward = row.input_gradient = {};
      row.weight_gradient.time = row.update = {};
    }
  }
  return workload;
}

}  // namespace lightcone
