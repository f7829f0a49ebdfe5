#pragma once

#include <memory>
#include <optional>
#include <string>
#include <unordered_map>
#include <vector>

#include "lightcone/text.hpp"
#include "lightcone/units.hpp"

namespace lightcone {

struct SharedLinks;

/// The hosts, switches and cables that a user's fabric file lists. The reader of each file format makes one.
struct Survey {
  enum class Role : std::uint8_t {
    host,
    network_switch,
    /// This is an adapter whose host the file does not name.
    adapter,
  };

  struct Device {
    std::string name;
    Role role;
    std::uint32_t line;
    std::uint32_t ports = 0;  // a switch's number of ports, if the file gives it
    /// This is the name of the box that a switch chip is in, if the file gives it. A director switch has several chips.
    std::string chassis;
    /// This is the number of a host's block in Slurm.
    std::optional<std::uint32_t> block;
  };

  struct Link {
    /// `from` and `to` are indexes into `devices`. Only `from` may be a host.
    std::uint32_t from;
    std::uint32_t to;
    std::uint32_t line;
    std::string adapter;  // the host's name for the adapter
    std::optional<Rate> rate;
    std::optional<Metres> length;
    std::optional<Seconds> latency;
    std::string medium;
    /// A link that has no rate runs at this share of the scenario's, by its number of lanes.
    double width = 1;
  };

  /// Returns the index of the device that has `key`. If there is none, it adds `fresh` under that key.
  std::uint32_t device(const std::string& key, Device fresh);
  bool is_switch(std::uint32_t index) const { return devices[index].role == Role::network_switch; }

  /// Adds a link, whose ends may be in either order. Refuses one that joins two hosts, or a device to itself.
  void add(Link link);

  [[noreturn]] void refuse(std::size_t line, std::string_view cause) const { Source{file, {}}.refuse(line, cause); }

  std::string file;
  std::vector<Device> devices;
  std::unordered_map<std::string, std::uint32_t> keys;
  std::vector<Link> links;
  std::vector<std::string> notes;

  /// If this is set, nodes keep the file's order. Otherwise they are sorted by name.
  bool hosts_in_order = false;
  /// If this is set, each link is one cable. Otherwise it stands for as many cables as the scenario implies.
  bool counts_links = true;
  std::optional<std::uint32_t> gpus_per_node;
  std::optional<std::string> gpu;
  /// This is the rate at which a GPU's payload enters scale-up.
  std::optional<Rate> scale_up_rate;

  // `choose_nodes` fills in these two.
  /// Lists the devices that are the cluster's nodes.
  std::vector<std::uint32_t> nodes;
  /// This is the commonest number of links of a node.
  std::uint32_t usual_links = 0;

  /// A survey that ranks share has its links here, and none in `links`.
  std::shared_ptr<const SharedLinks> shared_links;
  /// The rates of those links are multiplied by these factors, level by level. It is empty if they stay as they are.
  std::vector<double> rate_factors;
};

Survey read_ibnetdiscover(const Source& source);

/// Reads a topology file of ASTRA-sim or SimAI. ASTRA-sim's does not say how GPUs form nodes, so `gpus_per_node` does.
Survey read_edge_list(const Source& source, std::uint32_t gpus_per_node);

/// Reads a table of cables. The devices whose names match a shell pattern of `switches` are the switches. If there are
/// no patterns, the table's role columns or the devices' names must show which they are.
Survey read_cable_schedule(const Source& source, const std::vector<std::string>& switches);

/// Decides which hosts are the cluster's nodes. They are those that match a shell pattern of `hosts`. If there are no
/// patterns, they are those with over half the usual number of links, or with exactly half and a name like the others'.
void choose_nodes(Survey& survey, const std::vector<std::string>& hosts);

}  // namespace lightcone
