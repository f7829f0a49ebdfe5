#include "reliability/failure_clocks.hpp"

#include <algorithm>
#include <cmath>
#include <limits>

namespace lightcone {

FailureClocks::FailureClocks(const Fabric& fabric, std::vector<Cause> causes, std::uint32_t job_gpus_per_site,
                             std::uint64_t seed)
    : fabric_(fabric), causes_(std::move(causes)), members_(static_cast<std::size_t>(PartKind::site)) {
  for (Cause& cause : causes_) {
    keys_.push_back(stream_key(seed, "failure/" + cause.name));
    if (cause.per_gpu) {
      cause.rate = *cause.rate * (cause.part == PartKind::job ? job_gpus_per_site : fabric.cluster().gpus_per_node);
    }
    std::vector<std::vector<Member>>& regions = members_[static_cast<std::size_t>(cause.part)];
    if (!regions.empty()) continue;
    regions.resize(fabric.inventory().regions);
    for (Part part{cause.part, 0}; part.index < count_parts(fabric, cause.part); ++part.index) {
      regions[region_of(fabric, part)].push_back({lasting_key(fabric, part), part.index});
    }
  }
}

FailureClocks::Fate FailureClocks::fate_of(const Life& life, std::uint32_t replica) const {
  RandomStream random(mix(keys_[life.cause], life.number), replica, lasting_key(fabric_, life.part));
  const double rate = rate_of(life.cause, life.part.index);
  const double hazard = -std::log(random.uniform());
  return {Seconds{rate > 0 ? hazard / rate : std::numeric_limits<double>::infinity()},
          causes_[life.cause].repair.draw(random)};
}

std::vector<FailureClocks::Life> FailureClocks::first_lives(RegionId region, std::uint32_t replica, Seconds from,
                                                            Seconds until) const {
  FailureRate worst_medium;
  for (const CableTier& tier : fabric_.spec().tiers) {
    // An engine fails at the rate of all its links together, and a split port may give it up to 16.
    const std::uint32_t links = tier.medium.kind == Medium::Kind::cpo ? std::max(tier.medium.links, 16U) : 1;
    worst_medium = std::max(worst_medium, tier.medium.failure_rate * links + tier.medium.laser.failure_rate);
  }
  std::vector<Life> lives;
  for (std::uint32_t cause = 0; cause < causes_.size(); ++cause) {
    // Nearly all parts outlive `until`, and one comparison of their first draw shows it.
    const double survivors = std::exp(-causes_[cause].rate.value_or(worst_medium).value * until.count()) * (1 - 1e-12);
    const std::uint64_t key = mix(keys_[cause], 0);
    for (const Member& member : members(region, causes_[cause].part)) {
      if (RandomStream(key, replica, member.key).uniform() < survivors) continue;
      const Life life{cause, {causes_[cause].part, member.index}, 0};
      const Seconds lifetime = fate_of(life, replica).lifetime;
      if (lifetime >= from && lifetime < until) lives.push_back(life);
    }
  }
  return lives;
}

std::size_t FailureClocks::clocks_in(RegionId region) const {
  std::size_t clocks = 0;
  for (const Cause& cause : causes_) clocks += members(region, cause.part).size();
  return clocks;
}

double FailureClocks::faults_per_second(std::uint32_t cause) const {
  double faults = 0;
  for (std::uint32_t index = 0; index < count_parts(fabric_, causes_[cause].part); ++index)
    faults += faults_per_second(cause, index);
  return faults;
}

double FailureClocks::faults_per_second(std::uint32_t cause, std::uint32_t index) const {
  const double rate = rate_of(cause, index);
  return rate / (1 + (rate * causes_[cause].repair.mean.count()));
}

double FailureClocks::rate_of(std::uint32_t cause, std::uint32_t index) const {
  if (const std::optional<FailureRate>& rate = causes_[cause].rate) return rate->value;
  return fabric_.failure_rate_of({index}).value;
}

}  // namespace lightcone
