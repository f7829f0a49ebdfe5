#include "collectives/wiring.hpp"

#include <algorithm>

#include "program/matching.hpp"

namespace lightcone {

Wiring::Wiring(const Fabric& fabric, const Group& group, const Skew& skew, Pattern& pattern)
    : fabric_(fabric),
      group_(group),
      skew_(skew),
      pattern_(pattern),
      islands_(islands_of(fabric, group)),
      channels_(channels_of(fabric, islands_)) {}

std::vector<const Island*> Wiring::tour() const {
  std::vector<const Island*> tour;
  tour.reserve(islands_.size());
  for (const Island& island : islands_) tour.push_back(&island);
  std::ranges::sort(tour, {}, [&](const Island* island) {
    return std::pair(fabric_.topology().tour_position(fabric_.planned_port_of(island->gpus[0])), island->gpus[0]);
  });
  return tour;
}

std::vector<Mesh::Member> Wiring::members() const {
  std::vector<Mesh::Member> members;
  for (std::size_t rank = 0; rank < group_.size(); ++rank) {
    const double load = skew_.loads.empty() ? 1 : skew_.loads.at(rank);
    members.push_back({group_[rank], (skew_.reversed ? load : 1) / size32(group_), skew_.reversed ? 1 : load});
  }
  return members;
}

void Wiring::send(const Island& from, const Island& to, double share) {
  for (std::uint32_t channel = 0; channel < channels_; ++channel) {
    send(from.gpus[from.entry(channel)], to.gpus[to.entry(channel)], share / channels_);
  }
}

void Wiring::send(std::span<const GpuId> from, std::span<const GpuId> to, double share) {
  match(std::vector(from.size(), share / size32(from)), std::vector(to.size(), share / size32(to)), 0,
        [&](std::size_t sender, std::size_t receiver, double amount) { send(from[sender], to[receiver], amount); });
}

void Wiring::pass(const Island& island, std::uint32_t place, double share, Way way) {
  const GpuId here = island.gpus[place];
  const std::uint32_t peers = fabric_.cluster().has_mesh() ? island.size() - 1 : 1;
  for (std::uint32_t back = 1; back <= peers; ++back) {
    const GpuId before = island.gpus[(place + island.size() - back) % island.size()];
    send(way == Way::onward ? before : here, way == Way::onward ? here : before, share / peers);
  }
}

void Wiring::circle(const Island& island, double share) {
  if (island.size() == 1) return;
  for (std::uint32_t place = 0; place < island.size(); ++place) pass(island, (place + 1) % island.size(), share);
}

void Wiring::chain(const Island& island, double share, Way way) {
  std::vector<std::uint32_t> passing(island.size(), channels_);
  for (std::uint32_t channel = 0; channel < channels_; ++channel) --passing[island.entry(channel)];
  for (std::uint32_t place = 0; place < island.size(); ++place) {
    if (passing[place] > 0) pass(island, place, share * passing[place] / channels_, way);
  }
}

void Wiring::exchange_within(std::span<const Mesh::Member> members) {
  if (members.size() == 1) return;
  if (fabric_.cluster().has_mesh()) {
    for (const Mesh::Member& from : members) {
      for (const Mesh::Member& to : members) {
        if (from.gpu != to.gpu && from.sends * to.gets > 0) send(from.gpu, to.gpu, from.sends * to.gets);
      }
    }
    return;
  }
  double sends = 0;
  double gets = 0;
  for (const Mesh::Member& member : members) {
    sends += member.sends;
    gets += member.gets;
  }
  // Senders are matched with receivers at an offset, which is large enough that no member is paired with itself.
  std::vector<double> out;
  std::vector<double> in;
  double lead = 0;
  double shift = 0;
  for (const Mesh::Member& member : members) {
    out.push_back(member.sends * (gets - member.gets));
    in.push_back(member.gets * (sends - member.sends));
    shift = std::max(shift, lead + in.back());
    lead += in.back() - out.back();
  }
  match(out, in, shift,
        [&](std::size_t from, std::size_t to, double share) { send(members[from].gpu, members[to].gpu, share); });
}

void Wiring::exchange_across(std::vector<Mesh::Member> members) {
  if (islands_.size() == 1) return;
  Mesh mesh{std::move(members)};
  const std::size_t count = mesh.members.size();
  if (count <= most_listed_members) {
    mesh.for_each_transfer(fabric_, [&](const Transfer& transfer) { add(transfer); });
    return;
  }
  // One weightless transfer of each member is listed, so that an error can name a GPU that is cut off.
  const auto domain_of = [&](std::size_t place) {
    return fabric_.cluster().domain_of(mesh.members[place % count].gpu);
  };
  for (std::size_t place = 0, next = 0; place < count; ++place) {
    while (domain_of(next) == domain_of(place)) ++next;
    send(mesh.members[place].gpu, mesh.members[next % count].gpu, 0);
  }
  pattern_.meshes.push_back(std::move(mesh));
}

double normalise(Pattern& pattern, const Cluster& cluster) {
  double scale_up = 0;
  double network = 0;
  for (const Transfer& transfer : pattern.transfers) {
    const bool within = cluster.domain_of(transfer.from) == cluster.domain_of(transfer.to);
    double& side = within ? scale_up : network;
    side = std::max(side, transfer.weight);
  }
  for (const Mesh& mesh : pattern.meshes) network = std::max(network, mesh.heaviest());
  const double unit = network > 0 ? network : scale_up;
  for (Transfer& transfer : pattern.transfers) transfer.weight /= unit;
  for (Mesh& mesh : pattern.meshes) {
    for (Mesh::Member& member : mesh.members) member.sends /= unit;
  }
  return unit;
}

}  // namespace lightcone
