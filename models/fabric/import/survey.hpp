#pragma once

#include <optional>
#include <string>
#include <unordered_map>
#include <vector>

#include "lightcone/text.hpp"
#include "lightcone/units.hpp"

namespace lightcone {

/// Hosts, switches and cables, as a user's file lists them.
struct Survey {
  enum class Role : std::uint8_t {
    host,
    network_switch,
    adapter,  // of a host that the file does not name
  };

  struct Device {
    std::string name;
    Role role;
    std::uint32_t line;
    std::uint32_t ports = 0;  // of a switch, if the file says
  };

  struct Link {
    std::uint32_t from;  // devices; only this one may be a host
    std::uint32_t to;
    std::uint32_t line;
    std::string adapter;  // the host's name for it
    std::optional<Rate> rate;
    std::optional<Metres> length;
    std::optional<Seconds> latency;
    std::string medium;
  };

  /// The device with a key, which is added if it is new.
  std::uint32_t device(const std::string& key, Device fresh);
  bool is_switch(std::uint32_t index) const { return devices[index].role == Role::network_switch; }

  /// Takes a link's ends in either order. Refuses one that joins two hosts, or a device to itself.
  void add(Link link);

  [[noreturn]] void refuse(std::size_t line, std::string_view cause) const { Source{file, {}}.refuse(line, cause); }

  std::string file;
  std::vector<Device> devices;
  std::unordered_map<std::string, std::uint32_t> keys;
  std::vector<Link> links;
  std::vector<std::string> notes;

  bool hosts_in_order = false;  // otherwise they are sorted by name
  bool counts_links = true;     // otherwise a link stands for as many as the scenario implies
  std::optional<std::uint32_t> gpus_per_node;
  std::optional<std::uint32_t> scale_up_nodes;
  std::optional<Rate> scale_up_rate;

  // These two come from choose_nodes.
  std::vector<std::uint32_t> nodes;
  std::uint32_t usual_links = 0;  // of a node
};

Survey read_ibnetdiscover(const Source& source);

/// Its host lists may stand for up to `most_names` in all.
Survey read_slurm_topology(const Source& source, std::size_t most_names);

/// ASTRA-sim's form does not say how its GPUs make nodes, so `gpus_per_node` does.
Survey read_edge_list(const Source& source, std::uint32_t gpus_per_node);

/// The devices whose names match one of some shell patterns are the switches. With none, the file must show which are.
Survey read_cable_schedule(const Source& source, const std::vector<std::string>& switches);

/// Decides which hosts are the cluster's nodes: those that match one of some shell patterns, or with none, those that
/// have over half the usual links, or half and a name like the others'.
void choose_nodes(Survey& survey, const std::vector<std::string>& hosts);

}  // namespace lightcone
