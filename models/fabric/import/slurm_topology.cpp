#include "fabric/import/slurm_topology.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <set>

#include "lightcone/error.hpp"
#include "scenario/host_list.hpp"

namespace lightcone {
namespace {

using Role = Survey::Role;
using Names = std::vector<std::string>;
using Entries = std::vector<SlurmEntry>;

/// Expands host lists, up to a number of names in all.
class HostLists {
 public:
  explicit HostLists(std::size_t most_names) : left_(most_names) {}

  /// Slurm takes a space for a comma.
  Names expand(std::string list, const SlurmPlace& place) {
    std::ranges::replace_if(list, [](char letter) { return letter == ' ' || letter == '\t' || letter == '\n'; }, ',');
    try {
      Names names = expand_host_list(list, left_);
      left_ -= names.size();
      return names;
    } catch (const InputError& error) {
      place.refuse(error.what());
    }
  }

 private:
  std::size_t left_;
};

std::string switch_key(const std::string& name) { return "switch " + name; }

/// Refuses a cycle of switches. It keeps taking away the switches that have none left below them. Any that remain are
/// in a cycle, or above one.
void check_for_loops(const Survey& survey) {
  std::vector<std::uint32_t> below(survey.devices.size());
  std::vector<std::vector<const Survey::Link*>> upward(survey.devices.size());
  for (const Survey::Link& link : survey.links) {
    ++below[link.to];
    upward[link.from].push_back(&link);
  }
  std::vector<std::uint32_t> bare;
  for (std::uint32_t device = 0; device < below.size(); ++device) {
    if (below[device] == 0) bare.push_back(device);
  }
  for (std::size_t next = 0; next < bare.size(); ++next) {
    for (const Survey::Link* link : upward[bare[next]]) {
      if (--below[link->to] == 0) bare.push_back(link->to);
    }
  }
  for (const Survey::Link& link : survey.links) {
    if (below[link.from] > 0) survey.refuse(link.line, "the switches below this one form a cycle");
  }
}

std::set<std::string> hosts_of(const Entries& entries, std::size_t most_names) {
  HostLists lists(most_names);
  std::set<std::string> hosts;
  for (const SlurmEntry& entry : entries) {
    const Names names = lists.expand(entry.nodes, entry.place);
    hosts.insert(names.begin(), names.end());
  }
  return hosts;
}

/// A tree and blocks describe one cluster together if they have the same nodes.
Entries entries_of_yaml(const Source& source, std::size_t most_names, Survey& survey) {
  auto [entries, others] = read_slurm_yaml(source);
  if (others.empty()) return entries;
  if (hosts_of(entries, most_names) == hosts_of(others, most_names)) {
    entries.insert(entries.end(), others.begin(), others.end());
  } else {
    survey.notes.push_back(fmt::format("the topology at line {} has other nodes than the default one, and is left out",
                                       others[0].place.line));
  }
  return entries;
}

void add_block(const SlurmEntry& entry, std::uint32_t number, HostLists& lists, Survey& survey) {
  for (const std::string& host : lists.expand(entry.nodes, entry.place)) {
    if (survey.keys.contains(host)) entry.place.refuse(fmt::format("{} is in a block already", excerpt(host)));
    survey.device(host, {.name = host, .role = Role::host, .line = entry.place.top_line, .block = number});
  }
}

void add_switch(const SlurmEntry& entry, Survey& survey) {
  if (survey.keys.contains(switch_key(entry.name)))
    entry.place.refuse(fmt::format("switch {} is defined twice", excerpt(entry.name)));
  survey.device(switch_key(entry.name), {entry.name, Role::network_switch, entry.place.top_line});
}

bool is_empty_leaf(const SlurmEntry& entry) { return !entry.is_block && entry.nodes.empty() && entry.switches.empty(); }

/// Takes out the leaves that wait for nodes to come, and returns their names.
std::set<std::string> take_empty_leaves(Entries& entries, Survey& survey) {
  std::set<std::string> names;
  for (const SlurmEntry& entry : entries) {
    if (is_empty_leaf(entry)) names.insert(entry.name);
  }
  std::erase_if(entries, is_empty_leaf);
  if (!names.empty())
    survey.notes.push_back(fmt::format("switches such as {}, {} in all, have nothing below them, and are left out",
                                       excerpt(*names.begin()), names.size()));
  return names;
}

void add_links(const SlurmEntry& entry, const std::set<std::string>& empty_leaves, HostLists& lists, Survey& survey) {
  const std::uint32_t upper = survey.keys.at(switch_key(entry.name));
  const std::uint32_t line = entry.place.top_line;
  for (const std::string& host : lists.expand(entry.nodes, entry.place))
    survey.add({survey.device(host, {host, Role::host, line}), upper, line});
  for (const std::string& name : lists.expand(entry.switches, entry.place)) {
    const auto lower = survey.keys.find(switch_key(name));
    if (lower == survey.keys.end() && empty_leaves.contains(name)) continue;
    if (lower == survey.keys.end()) entry.place.refuse(fmt::format("switch {} is not defined", excerpt(name)));
    survey.add({lower->second, upper, line});
  }
}

}  // namespace

Survey read_slurm_topology(const Source& source, const IncludeReader& read_include, std::size_t most_names) {
  Survey survey{.file = source.name, .hosts_in_order = true, .counts_links = false};
  Entries entries =
      is_yaml(source) ? entries_of_yaml(source, most_names, survey) : read_slurm_conf(source, read_include);
  if (!entries.empty() && is_empty_leaf(entries.back()) && !source.text.ends_with('\n'))
    entries.back().place.refuse(fmt::format("switch {} has nothing below it; is the file cut off? If not, end the line",
                                            excerpt(entries.back().name)));
  const std::set<std::string> empty_leaves = take_empty_leaves(entries, survey);
  HostLists lists(most_names);
  for (std::uint32_t number = 0; const SlurmEntry& entry : entries)
    entry.is_block ? add_block(entry, number++, lists, survey) : add_switch(entry, survey);
  for (const SlurmEntry& entry : entries) {
    if (!entry.is_block) add_links(entry, empty_leaves, lists, survey);
  }
  check_for_loops(survey);
  return survey;
}

}  // namespace lightcone
