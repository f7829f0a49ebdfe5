// Works out the hosts, switches and cables of an InfiniBand subnet from its nodes' descriptions.
#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <set>

#include "fabric/import/ib_ports.hpp"
#include "fabric/import/survey.hpp"

namespace lightcone {
namespace {

using Role = Survey::Role;

/// A managed switch describes itself as "MF0;leaf-04:MQM9701/U1". A chip of a director switch has its slot too, as in
/// "MF0;core:MCS8500/L01/U1", and is named core:L01:U1.
Survey::Device describe_switch(const std::string& id, const IbPorts::Node& node) {
  Survey::Device device{node.description.empty() ? id : node.description, Role::network_switch, node.line, node.ports};
  if (!node.description.starts_with("MF0;")) return device;
  const std::string_view text = std::string_view(node.description).substr(4);
  device.chassis = text.substr(0, text.find(':'));
  const std::vector<std::string_view> slot = words_of(text.substr(std::min(text.find('/'), text.size())), "/");
  const bool is_alone = slot.size() < 2 && (slot.empty() || slot[0] == "U1");
  device.name = is_alone ? device.chassis : fmt::format("{}:{}", device.chassis, fmt::join(slot, ":"));
  return device;
}

/// An adapter describes itself by its product, until its host sets the description to "HOST ADAPTER".
struct Description {
  explicit Description(std::string_view text) {
    static const std::vector<std::string> products{"MT[0-9][0-9][0-9][0-9]*", "ConnectX*", "BlueField*", "Mellanox",
                                                   "QLogic"};
    static const std::vector<std::string> adapters{"mlx[0-9]_*", "HCA-*",     "hfi1_*",
                                                   "qib[0-9]*",  "ibp[0-9]*", "ibs[0-9]*"};
    static const std::vector<std::string> placeholders{"localhost", "localhost.*", "(none)", "unknown", "@", "NVIDIA"};
    const std::vector<std::string_view> words = words_of(text, " \t/:");
    const std::string first(words.empty() ? "" : words[0]);
    const std::string second(words.size() > 1 ? words[1] : "");
    const bool has_product = matches_any(second, products);
    if (matches_any(first, products) || matches_any(first, adapters) || matches_any(first, placeholders)) return;
    if (words.size() > 2 && !has_product && !matches_any(second, adapters)) return;
    host = first;
    if (!has_product) adapter = second;
  }

  /// Each of these is empty if the description lacks it.
  std::string host;
  std::string adapter;
};

/// Returns the host names that several hosts must share, since two adapters have the same name and port under them.
/// A bare name that all adapters have is shared too.
std::set<std::string> find_shared_names(const IbPorts& found) {
  std::set<std::tuple<std::string, std::string, std::uint64_t>> seen;
  std::set<std::string> shared;
  std::map<std::string, std::set<std::string>> adapters_by_description;
  for (const auto& [key, port] : found.ports) {
    const IbPorts::Node& node = found.nodes.at(key.first);
    if (node.is_switch) continue;
    const Description description(node.description);
    if (!description.host.empty()) adapters_by_description[node.description].insert(key.first);
    if (!description.adapter.empty() && !seen.emplace(description.host, description.adapter, key.second).second)
      shared.insert(description.host);
  }
  if (adapters_by_description.size() == 1 && adapters_by_description.begin()->second.size() > 1)
    shared.insert(Description(adapters_by_description.begin()->first).host);
  return shared;
}

class Joiner {
 public:
  explicit Joiner(const Source& source) : found_(read_ib_ports(source)), survey_{source.name} {
    const std::set<std::string> shared_names = find_shared_names(found_);
    for (const auto& [id, node] : found_.nodes) add_node(id, node, shared_names);
    std::map<std::uint32_t, std::size_t, std::greater<>> widths;
    for (const auto& [key, port] : found_.ports) {
      if (!port.rate && port.lanes > 0) ++widths[port.lanes];
    }
    if (!widths.empty())
      usual_lanes_ = std::ranges::max_element(widths, {}, [](const auto& one) { return one.second; })->first;
    for (const auto& [key, port] : found_.ports) add_cable(key, port);
  }

  Survey take() && { return std::move(survey_); }

 private:
  struct Plug {
    std::uint32_t device;
    std::string adapter;
  };

  /// Leaves out an aggregation node, which is the adapter inside a switch that does its reductions.
  void add_node(const std::string& id, const IbPorts::Node& node, const std::set<std::string>& shared_names) {
    if (node.is_switch) {
      plugs_[id] = {survey_.device(id, describe_switch(id, node))};
    } else if (node.description.find("Aggregation Node") == std::string::npos) {
      const auto [host, adapter] = Description(node.description);
      plugs_[id] =
          host.empty() || shared_names.contains(host)
              ? Plug{survey_.device(id, {id, Role::adapter, node.line})}
              : Plug{survey_.device("host " + host, {host, Role::host, node.line}), adapter.empty() ? id : adapter};
    }
  }

  /// The file lists every cable from both its ends.
  const IbPorts::Port& other_end(const IbPorts::Key& own, const IbPorts::Port& port) const {
    if (!found_.nodes.contains(port.peer.first))
      survey_.refuse(port.line, fmt::format("{} has no record; is the file cut off?", excerpt(port.peer.first)));
    const auto back = found_.ports.find(port.peer);
    if (back == found_.ports.end() || back->second.peer != own) {
      survey_.refuse(port.line, fmt::format("the record of {} lacks this cable at its port {}; is the file cut off?",
                                            excerpt(port.peer.first), port.peer.second));
    }
    return back->second;
  }

  void add_cable(const IbPorts::Key& own, const IbPorts::Port& port) {
    const IbPorts::Port& back = other_end(own, port);
    if (!plugs_.contains(own.first)) return;
    const Plug& plug = plugs_.at(own.first);
    Survey::Device& device = survey_.devices[plug.device];
    if (!plugs_.contains(port.peer.first)) {
      if (device.ports > 0) --device.ports;
      return;
    }
    const std::uint32_t peer = plugs_.at(port.peer.first).device;
    const bool is_switch = survey_.is_switch(plug.device);
    if (is_switch == survey_.is_switch(peer) ? own > port.peer : is_switch) return;
    // A cable between two ports of one switch carries nothing.
    if (own.first == port.peer.first) return;
    Survey::Link link{plug.device, peer, port.line, is_switch ? "" : fmt::format("{}/{}", plug.adapter, own.second),
                      port.rate ? port.rate : back.rate};
    if (!link.rate && port.lanes > 0) link.width = 1.0 * port.lanes / usual_lanes_;
    // The chips of a director switch are joined by its backplane.
    if (!device.chassis.empty() && device.chassis == survey_.devices[peer].chassis &&
        device.name != survey_.devices[peer].name) {
      link.medium = "copper";
    }
    survey_.add(std::move(link));
  }

  IbPorts found_;
  Survey survey_;
  std::map<std::string, Plug> plugs_;
  /// Most of the ports of unknown speed have this many lanes.
  std::uint32_t usual_lanes_ = 4;
};

}  // namespace

Survey read_ibnetdiscover(const Source& source) { return Joiner(source).take(); }

}  // namespace lightcone
