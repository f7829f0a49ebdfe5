#include "fabric/topologies/file_topology.hpp"

#include <algorithm>
#include <bit>
#include <map>
#include <tuple>
#include <utility>

#include "fabric/topologies/file_bundles.hpp"

namespace lightcone {

template <MaybeConst<SurveyedCables> T>
auto fields_of(T& cables) {
  auto& [level, place, medium, mean_length, longest, latency] = cables;
  return std::tie(level, place, medium, mean_length, longest, latency);
}

template <MaybeConst<TierPlan> T>
auto fields_of(T& tier) {
  auto& [name, rate, usual_medium, usual_length, switches, links, surveyed] = tier;
  return std::tie(name, rate, usual_medium, usual_length, switches, links, surveyed);
}

template <MaybeConst<SwitchTier> T>
auto fields_of(T& tier) {
  auto& [name, ports, port_rate, passive] = tier;
  return std::tie(name, ports, port_rate, passive);
}

template <MaybeConst<TopologyFacts> T>
auto fields_of(T& facts) {
  auto& [cable_tiers, switch_tiers, bisection, usable_ports, swapped_ports, rings_both_ways, has_leaves,
         routes_up_and_down, blocks, axes, irregular, rails_apart, missing_nics, part_names, chassis, delay_offsets,
         notes] = facts;
  return std::tie(cable_tiers, switch_tiers, bisection, usable_ports, swapped_ports, rings_both_ways, has_leaves,
                  routes_up_and_down, blocks, axes, irregular, rails_apart, missing_nics, part_names, chassis,
                  delay_offsets, notes);
}

namespace {

constexpr std::uint32_t batch_leaves = 64;

/// The weights of the hops between switches, which make adaptive routing fill unlike cables evenly. A hop up weighs as
/// its rate. A hop down weighs as its share of the most that its upper switch can send to any one lower switch, so that
/// the number of parallel cables counts once on a path, and not again on the way down.
class HopWeights {
 public:
  HopWeights(const std::vector<Cable>& cables, const std::vector<TierPlan>& tiers) : tiers_(tiers) {
    std::map<std::pair<std::uint32_t, std::uint32_t>, double> between;
    for (const Cable& cable : cables) {
      if (cable.lower.kind != End::network_switch) continue;
      const std::uint32_t upper = cable.upper.index;
      widest_[upper] = std::max(widest_[upper], between[{upper, std::uint32_t{cable.lower.index}}] += rate_of(cable));
    }
  }

  float of(const Cable& cable, Direction direction) const {
    if (cable.lower.kind != End::network_switch) return 1;
    return static_cast<float>(rate_of(cable) / (direction == Direction::up ? 1 : widest_.at(cable.upper.index)));
  }

 private:
  double rate_of(const Cable& cable) const { return tiers_[cable.position.tier].rate / tiers_[0].rate; }

  const std::vector<TierPlan>& tiers_;
  std::map<std::uint32_t, double> widest_;
};

}  // namespace

std::vector<FileTopology::Neighbours> FileTopology::describe_neighbours(const Blueprint& blueprint,
                                                                        const Lists<Hop>& hops, Vertex first_switch) {
  std::map<std::vector<std::tuple<Vertex, std::uint8_t, float>>, Vertex> first_twins;
  std::vector<Neighbours> all;
  for (const Switch& one : blueprint.switches) {
    const Vertex vertex = first_switch + size32(all);
    all.push_back({one.uplinks, vertex, std::ranges::is_sorted(hops[vertex], {}, &Hop::to)});
    if (one.uplinks.count == 0 || one.uplinks.count != hops[vertex].size()) continue;
    std::vector<std::tuple<Vertex, std::uint8_t, float>> ends;
    for (const Hop& hop : hops[vertex]) ends.emplace_back(hop.to, hop.tier, hop.weight);
    all.back().twin = first_twins.try_emplace(std::move(ends), vertex).first->second;
  }
  return all;
}

std::vector<std::byte> FileTopology::pack(const SitePlan& plan) {
  const std::uint32_t ports = size32(plan.owners);
  const HopWeights weights(plan.blueprint.cables, plan.facts.cable_tiers);
  std::vector<std::pair<std::uint32_t, Hop>> to_switches;
  std::vector<std::pair<std::uint32_t, Hop>> to_ports;
  for (std::uint32_t index = 0; index < plan.blueprint.cables.size(); ++index) {
    const Cable& cable = plan.blueprint.cables[index];
    if (cable.lower.kind == End::other_host) continue;
    const Vertex lower = cable.lower.index + (cable.lower.kind == End::nic ? 0 : ports);
    const Vertex upper = cable.upper.index + ports;
    const auto tier = static_cast<std::uint8_t>(cable.position.tier);
    const auto hop_to = [&](Vertex to, Direction direction) {
      return Hop{to, index, direction, tier, std::nullopt, weights.of(cable, direction)};
    };
    to_switches.emplace_back(lower, hop_to(upper, Direction::up));
    (lower < ports ? to_ports : to_switches).emplace_back(upper, hop_to(lower, Direction::down));
  }
  const std::size_t vertices = ports + plan.blueprint.switches.size();
  const Lists<Hop> hops_to_ports(vertices, to_ports);
  std::vector<std::uint32_t> places(ports);
  for (std::uint32_t vertex = ports, place = 0; vertex < vertices; ++vertex) {
    for (const Hop& hop : hops_to_ports[vertex]) places[hop.to] = place++;
  }
  for (std::uint32_t port = 0; port < ports; ++port) places[port] = places[plan.owners[port]];

  const Lists<Hop> hops_to_switches(vertices, to_switches);

  Packer packer;
  pack_wiring(plan.blueprint, packer);
  packer.add(plan.facts, plan.owners, places, find_bundles(plan.blueprint),
             describe_neighbours(plan.blueprint, hops_to_switches, ports), hops_to_switches, hops_to_ports);
  return std::move(packer).take();
}

FileTopology::FileTopology(std::uint64_t key, Unpacker tables)
    : key_(key), wiring_(unpack_wiring(tables)), batches_(ceil_div(wiring_->switches(), batch_leaves)) {
  tables.read(facts_, owners_, places_, bundles_, neighbours_, to_switches_, to_ports_);
  ports_ = size32(owners_);
}

void FileTopology::all_hops(const Network* /*network*/, Vertex from, Hops& hops) const {
  for (const std::span<const Hop> some : {to_switches_[from < ports_ ? owners_[from] : from], to_ports_[from]})
    hops.insert(hops.end(), some.begin(), some.end());
}

FileTopology::LeafDistances FileTopology::distances_from(std::span<const Hop> port_hops) const {
  LeafDistances to_target{ports_, {}};
  for (const Hop& hop : port_hops) to_target.rows.push_back(distances_of(hop.to));
  return to_target;
}

const FileTopology::Distance* FileTopology::distances_of(Vertex vertex) const {
  const std::uint32_t leaf = vertex - ports_;
  Batch& batch = batches_[leaf / batch_leaves];
  std::call_once(batch.once, [&] {
    const std::uint32_t first = leaf - (leaf % batch_leaves);
    batch.block = share_on_host(mix(key_, first), [&] { return packed(measure(first)); });
    Unpacker(batch.block).read(batch.distances);
  });
  return &batch.distances[leaf % batch_leaves * std::size_t{wiring_->switches()}];
}

/// Returns the distances of all switches from 64 leaves. It runs their breadth-first searches at once, with a bit each.
std::vector<FileTopology::Distance> FileTopology::measure(std::uint32_t first_leaf) const {
  const std::size_t switches = wiring_->switches();
  std::vector<Distance> distances(batch_leaves * switches, unreachable);
  std::vector<std::uint64_t> seen(switches);
  std::vector<std::uint64_t> front(switches);
  for (std::size_t bit = 0; bit < batch_leaves && first_leaf + bit < switches; ++bit)
    front[first_leaf + bit] = 1ULL << bit;
  for (Distance distance = 0; distance < unreachable - 1; ++distance) {
    std::vector<std::uint64_t> next(switches);
    bool moved = false;
    for (std::size_t index = 0; index < switches; ++index) {
      const std::uint64_t fresh = front[index] & ~seen[index];
      if (fresh == 0) continue;
      moved = true;
      seen[index] |= fresh;
      for (std::uint64_t bits = fresh; bits != 0; bits &= bits - 1)
        distances[(std::countr_zero(bits) * switches) + index] = distance;
      for (const Hop& hop : to_switches_[ports_ + index]) next[hop.to - ports_] |= fresh;
    }
    if (!moved) break;
    front = std::move(next);
  }
  return distances;
}

}  // namespace lightcone
