// This file draws the lifetimes of parts, and gives their mean rates of failure.

#include "reliability/failure_clocks.hpp"

#include <algorithm>
#include <cmath>

#include "fabric/part_walk.hpp"
#include "reliability/campaign_time.hpp"
#include "reliability/first_draws.hpp"

namespace lightcone {
namespace {

// Each life has the random stream of its own number. These two streams have numbers that no life reaches.
constexpr std::uint64_t lots_stream = std::uint64_t{1} << 32;
constexpr std::uint64_t offenders_stream = lots_stream + 1;

}  // namespace

FailureClocks::FailureClocks(const Fabric& fabric, std::vector<Cause> causes, const Climate& climate,
                             std::uint32_t job_gpus_per_site, Seconds horizon, std::uint64_t seed,
                             IdVector<NodeId, Seconds> deliveries)
    : fabric_(fabric),
      causes_(std::move(causes)),
      horizon_(horizon),
      job_gpus_per_site_(job_gpus_per_site),
      deliveries_(std::move(deliveries)) {
  for (Cause& cause : causes_) {
    if (cause.per_gpu) {
      cause.rate = *cause.rate * (cause.part == PartKind::job ? job_gpus_per_site : fabric.cluster().gpus_per_node);
    }

    Clock& clock = clocks_.emplace_back(Clock{stream_key(seed, "failure/" + cause.name), {fabric, cause}});
    const bool is_optical = cause.part == PartKind::transceiver || !cause.rate;
    const double energy = cause.activation_energy.value_or(is_optical ? climate.usual_activation_energy() : 0);
    for (std::size_t tier = 0; tier < fabric.spec().tiers.size(); ++tier) {
      clock.ageing.push_back(climate.ageing(energy, fabric.spec(), tier));
    }
    clock.ageing.push_back(climate.ageing(energy, fabric.spec(), std::nullopt));

    for (const AlikeParts& parts : alike_parts(fabric, cause.part)) {
      const double rate = cause.scale * (cause.rate ? cause.rate->value : medium_rate_of(parts.sample));
      if (std::ranges::count(clock.rates, rate) == 0) clock.rates.push_back(rate);
    }
  }
}

FailureClocks::LifeDraw FailureClocks::draw_life(const Life& life, std::uint32_t replica) const {
  const Cause& cause = causes_[life.cause];
  RandomStream random(mix(clocks_[life.cause].key, life.number), replica, stable_key(fabric_, life.part));
  const double hazard = -std::log(random.uniform()) / frailty_of(life, replica);
  const Seconds repair = cause.repair.draw(random);
  const double rate = rate_of(life.cause, life.part.index);
  if (rate == 0) return {endless, repair, random};

  const Ageing& ageing = ageing_of(life.cause, life.part.index);
  const Seconds age = (cause.burn_in + (life.number == 0 ? cause.age : Seconds{})) * ageing.mean_pace();
  const Seconds aged{cause.life.span_for(age.count() * rate, hazard) / rate};
  return {std::max(Seconds{}, ageing.time_of(ageing.aged_by(life.start) + aged) - life.start), repair, random};
}

std::vector<FailureClocks::Life> FailureClocks::first_lives(RegionId region, std::uint32_t replica, Seconds from,
                                                            Seconds until) const {
  std::vector<Life> lives;
  for (std::uint32_t cause = 0; cause < causes_.size(); ++cause) {
    double hazard = 0;
    for (const Ageing& ageing : clocks_[cause].ageing) {
      for (const double rate : clocks_[cause].rates)
        hazard = std::max(hazard, first_hazard(cause, rate, ageing, until));
    }
    if (hazard == 0) continue;
    const PartList::Expanded parts = members(region, causes_[cause].part).expand();
    for (const std::uint32_t place : may_fail(cause, parts, replica, hazard)) {
      const Part part{causes_[cause].part, parts.indices[place]};
      const Life life{cause, part, 0, delivery_of(part)};
      const Seconds end = life.start + draw_life(life, replica).lifetime;
      if (end >= from && end < until) lives.push_back(life);
    }
  }
  return lives;
}

/// Returns, in order, the places of the parts whose first lives may end before a sound part has had this `hazard`.
/// Nearly all parts live longer, which their first draws show.
std::vector<std::uint32_t> FailureClocks::may_fail(std::uint32_t cause, const PartList::Expanded& parts,
                                                   std::uint32_t replica, double hazard) const {
  const auto survivors = [&](double frailty) { return std::exp(-hazard * frailty) * (1 - 1e-9); };
  const std::uint64_t key = mix(clocks_[cause].key, 0);
  std::vector<std::uint32_t> places = first_draws_within(survivors(1), 1, key, replica, parts.keys);
  for (const auto& [place, frailty] : frail_parts(cause, parts, replica)) {
    if (RandomStream(key, replica, parts.keys[place]).uniform() >= survivors(frailty)) places.push_back(place);
  }
  std::ranges::sort(places);
  places.erase(std::ranges::unique(places).begin(), places.end());
  return places;
}

/// Returns the frail ones of these original parts, in order. All parts of one lot share one draw.
std::vector<FailureClocks::FrailPart> FailureClocks::frail_parts(std::uint32_t cause, const PartList::Expanded& parts,
                                                                 std::uint32_t replica) const {
  const Cause& own = causes_[cause];
  std::vector<std::uint32_t> places;
  for (const auto& [frailty, stream] : {std::pair(own.bad_lots, lots_stream), {own.offenders, offenders_stream}}) {
    if (frailty.share == 0) continue;
    std::vector<std::uint64_t> lots;
    std::vector<std::uint32_t> starts;
    for (std::uint32_t place = 0, next_lot = 0; place < parts.keys.size(); ++place) {
      const std::uint32_t index = parts.indices[place];
      if (index < next_lot) continue;
      const std::uint32_t first = index - (index % frailty.size);
      lots.push_back(first == index ? parts.keys[place] : stable_key(fabric_, {own.part, first}));
      starts.push_back(place);
      next_lot = first + frailty.size;
    }
    starts.push_back(size32(parts.keys));
    for (const std::uint32_t lot :
         first_draws_within(0, frailty.share, mix(clocks_[cause].key, stream), replica, lots)) {
      for (std::uint32_t place = starts[lot]; place < starts[lot + 1]; ++place) places.push_back(place);
    }
  }
  std::ranges::sort(places);
  places.erase(std::ranges::unique(places).begin(), places.end());
  std::vector<FrailPart> frail;
  for (const std::uint32_t place : places) {
    const double frailty = frailty_of({cause, {own.part, parts.indices[place]}, 0}, replica);
    if (frailty > 1) frail.push_back({place, frailty});
  }
  return frail;
}

std::size_t FailureClocks::clocks_in(RegionId region) const {
  std::size_t clocks = 0;
  for (const Cause& cause : causes_) clocks += members(region, cause.part).size();
  return clocks;
}

double FailureClocks::faults_per_second(std::uint32_t cause) const {
  double faults = 0;
  for (const auto& [sample, count] : alike_parts(fabric_, causes_[cause].part))
    faults += count * faults_per_second(cause, sample.index);
  return faults;
}

double FailureClocks::faults_per_second(std::uint32_t cause, std::uint32_t index) const {
  const Cause& own = causes_[cause];
  double rate = mean_rate(cause, rate_of(cause, index), ageing_of(cause, index), horizon_);
  rate *= own.bad_lots.mean_factor() * own.offenders.mean_factor();
  return rate / (1 + (rate * (own.nodes_share ? 0 : (own.delay.mean + own.repair.mean).count())));
}

double FailureClocks::repairs_per_fault(std::uint32_t cause) const {
  const Cause& own = causes_[cause];
  if (!own.nodes_share) return 1;
  return *own.nodes_share * fabric_.cluster().nodes() / count_parts(fabric_, own.part);
}

double FailureClocks::rate_of(std::uint32_t cause, std::uint32_t index) const {
  if (!clocks_[cause].choice.has(index)) return 0;
  const Cause& own = causes_[cause];
  return own.scale * (own.rate ? own.rate->value : medium_rate_of({own.part, index}));
}

Seconds FailureClocks::delivery_of(Part part) const {
  if (deliveries_.empty() || part.kind == PartKind::job) return {};
  const Inventory& inventory = fabric_.inventory();
  // Nodes arrive in order, so a group of nodes can fail once its first one is there.
  if (!is_network(part.kind)) return deliveries_[fabric_.cluster().node_of(footprint_of(fabric_, {part}).gpus.first)];
  if (part.kind > PartKind::link) return {};
  const End lower = inventory.cables[footprint_of(fabric_, {part}).cables.front()].lower;
  if (lower.kind == End::nic) return deliveries_[fabric_.node_of({lower.index})];
  return lower.kind == End::scale_up_port ? deliveries_[fabric_.cluster().node_of({lower.index})] : Seconds{};
}

double FailureClocks::delivered_share(std::uint32_t site, Seconds time) const {
  if (deliveries_.empty()) return 1;
  double gpus = 0;
  for (const NodeId node : fabric_.cluster().nodes_of(site))
    gpus += deliveries_[node] <= time ? fabric_.cluster().gpus_per_node : 0;
  return std::min(1.0, gpus / job_gpus_per_site_);
}

/// Returns the failure rate that its medium gives a transceiver, or the optics at both ends of a link.
double FailureClocks::medium_rate_of(Part part) const {
  if (part.kind == PartKind::transceiver) return fabric_.failure_rate_of({part.index}).value;
  const Medium& medium = fabric_.tier_of(CableId{part.index}).medium;
  return 2 * (medium.failure_rate + (medium.laser.failure_rate / medium.laser.links)).value;
}

/// Returns how often a sound part with this stated `rate` fails while it works. That is the mean over the first `span`
/// of the run, or the long-run mean if the part is likely to fail within it.
double FailureClocks::mean_rate(std::uint32_t cause, double rate, const Ageing& ageing, Seconds span) const {
  const double in_long_run = rate * ageing.mean_pace();
  if (!causes_[cause].life.has_memory()) return in_long_run;
  const double hazard = first_hazard(cause, rate, ageing, span);
  return hazard < 1 ? hazard / span.count() : std::max(in_long_run, 1 / span.count());
}

double FailureClocks::highest_mean_rate(std::uint32_t cause, Seconds span) const {
  double highest = 0;
  for (const Ageing& ageing : clocks_[cause].ageing) {
    for (const double rate : clocks_[cause].rates) highest = std::max(highest, mean_rate(cause, rate, ageing, span));
  }
  return highest;
}

const PartList& FailureClocks::members(RegionId region, PartKind kind) const {
  Members& members = members_->at(static_cast<std::size_t>(kind));
  std::call_once(members.are_listed, [&] {
    members.by_region.resize(fabric_.inventory().regions);
    for_each_part(fabric_, kind, [&](std::uint32_t index, RegionId own, std::uint64_t key) {
      members.by_region[own].add(key, index);
    });
  });
  return members.by_region[region];
}

const Ageing& FailureClocks::ageing_of(std::uint32_t cause, std::uint32_t index) const {
  const std::vector<Ageing>& all = clocks_[cause].ageing;
  return all[cable_tier_of(fabric_.inventory(), {causes_[cause].part, index}).value_or(all.size() - 1)];
}

/// Returns the factor by which a bad lot, or a place that is a repeat offender, raises a part's hazard.
double FailureClocks::frailty_of(const Life& life, std::uint32_t replica) const {
  const auto factor = [&](const Frailty& frailty, std::uint64_t stream) {
    if (frailty.share == 0) return 1.0;
    const Part first{life.part.kind, life.part.index - (life.part.index % frailty.size)};
    RandomStream random(mix(clocks_[life.cause].key, stream), replica, stable_key(fabric_, first));
    return random.uniform() <= frailty.share ? frailty.factor : 1;
  };
  const Cause& cause = causes_[life.cause];
  return (life.original ? factor(cause.bad_lots, lots_stream) : 1) * factor(cause.offenders, offenders_stream);
}

/// Returns the cumulative hazard of a part's first life from the start of the run to `until`, for a part that is
/// neither in a bad lot nor a repeat offender.
double FailureClocks::first_hazard(std::uint32_t cause, double rate, const Ageing& ageing, Seconds until) const {
  const Seconds age = (causes_[cause].burn_in + causes_[cause].age) * ageing.mean_pace();
  return causes_[cause].life.hazard(age.count() * rate, ageing.aged_by(until).count() * rate);
}

}  // namespace lightcone
