// This file lists the scripted faults that stand for each rare event: a fault of each cause, a shortage of spares or
// parts, and outages of the long haul.

#include "campaign/faults/rare_events.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <numeric>

#include "campaign/faults/shortage_outlook.hpp"

namespace lightcone {
namespace {

/// An event that happens this many times in each replica is not rare, because even a few replicas meet it.
constexpr double common_count = 3;
/// An event's scripted length is typical of the longest events of its kind: those of which a replica meets this many.
constexpr double long_count = 0.04;
/// If lengths have a heavy tail, a second script stands for the very longest events, of which a replica meets this
/// many.
constexpr double longest_count = 0.002;

/// At most this many kinds of outage of one cause of the long haul get a run of their own.
constexpr std::size_t most_outage_kinds = 8;
/// A run takes longer with each group of sites. So the events of later groups are counted with those of this one.
constexpr std::uint32_t last_scripted_group = 7;
/// Scripts run under this replica number. No study reaches it, so the run keeps no event log and makes no audit.
constexpr std::uint32_t run_number = std::uint32_t{1} << 31;

/// Returns the root mean square of the largest `share` of the values. Events of that one size add as much variance as
/// those values do.
double size_of_largest(std::vector<double> values, double share) {
  std::ranges::sort(values, std::greater());
  const auto all = static_cast<double>(values.size());
  values.resize(static_cast<std::size_t>(std::clamp(share * all, 1.0, all)));
  return std::sqrt(std::inner_product(values.begin(), values.end(), values.begin(), 0.0) / size32(values));
}

/// One length that stands for some of the events of a kind.
struct Severity {
  std::string_view suffix;  // This is appended to the event's name.
  double count;
  Seconds length;
};

/// Chooses the lengths to script for an event that happens `count` times a replica, given a sample of its lengths.
std::vector<Severity> severities(const std::vector<double>& seconds, double count, bool has_heavy_tail) {
  std::vector<Severity> list{{"", count, Seconds{size_of_largest(seconds, long_count / count)}}};
  if (has_heavy_tail) {
    const double few = std::min(longest_count, count * longest_count / long_count);
    list.push_back({", longest", few, Seconds{size_of_largest(seconds, few / count)}});
  }
  return list;
}

std::vector<Severity> severities(const TimeLaw& law, double count) {
  RandomStream random(0, 0, 0);
  std::vector<double> seconds(law.kind == TimeLaw::Kind::fixed ? 1 : 4000);
  std::ranges::generate(seconds, [&] { return law.draw(random).count(); });
  return severities(seconds, count,
                    law.kind == TimeLaw::Kind::lognormal || (law.kind == TimeLaw::Kind::weibull && law.shape < 1));
}

TimeLaw fixed(Seconds length) { return {TimeLaw::Kind::fixed, length}; }

/// Returns a moment early in the run, so that a long event fits, and late in a checkpoint interval, so that a stop
/// loses work.
Seconds moment_to_strike(const Campaign& campaign) {
  constexpr double early = 0.25;
  constexpr double late = 0.85;
  const WorkerConfig& config = campaign.slowest_worker();
  const Seconds duration = campaign.timetable().planned_duration;
  const Seconds step = config.healthy_step + campaign.sync().exposed(config.healthy_step);
  const Seconds cycle = (std::max(1.0, std::ceil(config.checkpoint.interval / step)) * step) + config.checkpoint.pause;
  // This is the number of checkpoint cycles between two writes of the tier that is written least often.
  double cycles = 1;
  for (const CheckpointTier& tier : config.checkpoint.tiers) cycles = std::max<double>(cycles, tier.every);
  const double earlier = (cycles * std::floor(early * duration / (cycles * cycle))) + std::floor(late * cycles);
  return std::min((earlier + late) * cycle, 0.6 * duration);
}

/// Lists the rare events of one campaign.
class ScriptWriter {
 public:
  explicit ScriptWriter(const Campaign& campaign)
      : campaign_(campaign), duration_(campaign.timetable().planned_duration), moment_(moment_to_strike(campaign)) {}

  std::vector<RareEventScript> finish() && {
    for (std::uint32_t group = 0; group < campaign_.placed_jobs().size(); ++group) {
      for (std::uint32_t cause = 0; cause < clocks_of(group).causes().size(); ++cause) add_cause(group, cause);
      add_shortages(group);
    }
    add_long_haul();
    return std::move(scripts_);
  }

 private:
  const FailureClocks& clocks_of(std::uint32_t group) const { return campaign_.hazards().of(group).clocks; }
  const Fabric& fabric_of(std::uint32_t group) const { return campaign_.placed_jobs()[group].group.fabric; }

  std::string name_in(std::uint32_t group, std::string_view name, std::string_view suffix) const {
    if (group == 0) return fmt::format("{}{}", name, suffix);
    return fmt::format("{} at site {}{}", name, std::min(group, last_scripted_group), suffix);
  }

  /// Adds the script of an event in a site, unless an earlier site's stands for it.
  void add(RareEventScript script, std::uint32_t group) {
    const auto earlier =
        group > last_scripted_group ? std::ranges::find(scripts_, script.name, &RareEventScript::name) : scripts_.end();
    if (earlier == scripts_.end()) {
      scripts_.push_back(std::move(script));
    } else {
      earlier->count += script.count;
    }
  }

  /// Returns the factor by which faults that are under way at the start add to those that begin during the run.
  double with_inherited(const TimeLaw& length) const {
    return campaign_.spec().steady_start ? 1 + (length.mean / duration_) : 1;
  }

  /// Scripts a fault of one random cause. It strikes the cause's first part, which the job uses if it uses any.
  void add_cause(std::uint32_t group, std::uint32_t number) {
    const FailureClocks& clocks = clocks_of(group);
    Cause cause = clocks.causes()[number];
    double count = clocks.faults_per_second(number) * duration_.count();
    if (count == 0) return;
    Part part{cause.part, 0};
    while (clocks.faults_per_second(number, part.index) == 0) ++part.index;
    const IdRange<GpuId> gpus = footprint_of(fabric_of(group), {part}).gpus;
    const double nodes_hit = cause.nodes_share.value_or(0) * gpus.count / fabric_of(group).cluster().gpus_per_node;
    // A random draw of so few nodes could hit none, so the script fails one node outright.
    if (cause.nodes_share && nodes_hit < 2) {
      count *= 1 - std::exp(-nodes_hit);
      cause.nodes_share.reset();
      part = {cause.part = PartKind::node, 0};
    }

    // A spare or another path stands in for a small part that is dead, so its repair time counts only in a shortage.
    const bool is_late = cause.effect == Effect::corruption;
    const bool is_replaced =
        !is_late && cause.capacities.front() == 0 && (cause.part < PartKind::network_switch || cause.nodes_share);
    const TimeLaw length = is_late ? cause.delay : is_replaced ? fixed(cause.repair.mean) : cause.repair;
    if (!is_replaced && cause.part != PartKind::job) count *= with_inherited(length);
    if (count >= common_count && length.kind == TimeLaw::Kind::fixed) return;
    cause.rate = FailureRate{};
    cause.delay = fixed(cause.delay.mean);
    cause.repair = fixed(cause.repair.mean);
    for (const Severity& severity : severities(length, count)) {
      (is_late ? cause.delay : cause.repair) = fixed(severity.length);
      const ScriptedFault fault{{part}, moment_, cause.repair.mean, cause.name};
      add({name_in(group, cause.name, severity.suffix), severity.count, number, group, {cause}, {fault}}, group);
    }
  }

  /// Scripts running out of spare parts, and out of spare nodes. The event is a shortage beyond the mean, so that it is
  /// defined even where most runs have some shortage.
  void add_shortages(std::uint32_t group) {
    const Cluster& cluster = fabric_of(group).cluster();
    const Allocation allocation(cluster, campaign_.placed_jobs()[group].job);
    const ShortageOutlook outlook = expect_shortages(fabric_of(group), allocation, campaign_.hazards().of(group),
                                                     campaign_.spec().repair, duration_);
    const auto count_of = [&](const std::vector<double>& some) {
      return 1.0 * cluster.sites * size32(some) / size32(outlook.short_seconds);
    };
    if (const std::vector<double> counts = excesses(outlook.stock_outs); !counts.empty()) {
      add({.name = name_in(group, "no stock", ""),
           .count = count_of(counts),
           .stock_outs = size_of_largest(counts, long_count / count_of(counts))},
          group);
    }
    const std::vector<double> waits = excesses(outlook.short_seconds);
    if (waits.empty()) return;
    for (const auto& [suffix, count, length] : severities(waits, count_of(waits), true)) {
      RareEventScript script{name_in(group, "no spare", suffix), count, outlook.main_cause, group};
      for (const NodeId spare : allocation.spares_of(0))
        script.faults.push_back({{{PartKind::node, spare.index}}, moment_, length});
      script.faults.push_back({{{PartKind::node, 0}}, moment_, length});
      add(std::move(script), group);
    }
  }

  /// Returns by how much each value that is above the mean exceeds it. Differences of mere rounding are left out.
  static std::vector<double> excesses(std::vector<double> values) {
    const double mean = std::accumulate(values.begin(), values.end(), 0.0) / std::max(size32(values), 1U);
    std::erase_if(values, [&](double value) { return value <= mean * (1 + 1e-9); });
    for (double& value : values) value -= mean;
    return values;
  }

  /// Outages of the long haul that have the same cause and routes, of which `first` stands for all.
  struct OutageKind {
    const Outage* first;
    std::uint32_t cause;
    double count;
  };

  /// Returns the kinds of random outage, commonest first. If a cause has more than `most_outage_kinds`, the rest are
  /// counted with the last one that is kept.
  std::vector<OutageKind> outage_kinds() const {
    const std::vector<Outage>& outages = campaign_.hazards().outages();
    std::vector<OutageKind> kinds;
    for (std::uint32_t index = 0; index < outages.size(); ++index) {
      const Outage& outage = outages[index];
      if (outage.script) continue;
      auto kind = std::ranges::find_if(kinds, [&](const OutageKind& other) {
        return other.first->cause == outage.cause && other.first->routes == outage.routes;
      });
      if (kind == kinds.end()) kind = kinds.insert(kind, {&outage, campaign_.hazards().cause_of_outage(index), 0});
      kind->count += outage.rate.value * duration_.count();
    }
    std::ranges::stable_sort(kinds, std::greater(), &OutageKind::count);
    std::vector<OutageKind> kept;
    for (const OutageKind& kind : kinds) {
      if (std::cmp_less(std::ranges::count(kept, kind.cause, &OutageKind::cause), most_outage_kinds)) {
        kept.push_back(kind);
      } else {
        std::ranges::find(kept.rbegin(), kept.rend(), kind.cause, &OutageKind::cause)->count += kind.count;
      }
    }
    return kept;
  }

  void add_outages(std::string_view name, double count, const TimeLaw& length, const std::vector<OutageKind>& kinds) {
    for (const Severity& severity : severities(length, count * with_inherited(length))) {
      RareEventScript script{fmt::format("{}{}", name, severity.suffix), severity.count, kinds.front().cause};
      for (const OutageKind& kind : kinds)
        script.outages.emplace_back(*kind.first).script = ScriptedFault{.at = moment_, .duration = severity.length};
      scripts_.push_back(std::move(script));
    }
  }

  /// Scripts each kind of outage. A ring of sites survives any one cut, so two cuts at once are an event of their own,
  /// in which the two commonest cuts stand for every pair.
  void add_long_haul() {
    std::vector<OutageKind> cuts;
    double count = 0;
    double overlaps = 0;
    for (const OutageKind& kind : outage_kinds()) {
      const Outage& outage = *kind.first;
      add_outages(fmt::format("{} of {}", outage.cause, outage.target), kind.count, outage.repair, {kind});
      if (outage.wavelength) continue;
      overlaps += count * kind.count * (2 * outage.repair.mean / duration_);
      count += kind.count;
      if (cuts.size() < 2) cuts.push_back(kind);
    }
    if (overlaps == 0) return;
    const TimeLaw overlap{TimeLaw::Kind::exponential, cuts.front().first->repair.mean / 2};
    add_outages("two cuts at once", overlaps, overlap, cuts);
  }

  const Campaign& campaign_;
  Seconds duration_;
  Seconds moment_;
  std::vector<RareEventScript> scripts_;
};

}  // namespace

std::vector<RareEventScript> script_rare_events(const Campaign& campaign) {
  std::vector<RareEventScript> scripts = ScriptWriter(campaign).finish();
  if (!scripts.empty()) scripts.insert(scripts.begin(), {"no faults"});
  return scripts;
}

std::optional<ReplicaResult> run_rare_event(const Campaign& campaign, const RareEventScript& script, const Team& team) {
  std::vector<Hazards::OfGroup> groups;
  for (const PlacedJob& placed_job : campaign.placed_jobs()) {
    groups.push_back({failure_clocks(placed_job.group, campaign.spec(), script.causes)});
  }
  for (const ScriptedFault& fault : script.faults) groups[script.group].scripted.push_back({fault, 0});
  const Campaign scripted = campaign.with(campaign.hazards().replaced_by(std::move(groups), script.outages));
  std::optional<ReplicaResult> result = scripted.run_replica(team, run_number);
  if (!result || script.count == 0) return result;
  // The run has counted all its faults as cause 0, so their losses move to the real cause.
  std::swap(result->lost_gpu_hours[0], result->lost_gpu_hours[script.blamed]);
  result->stock_outs += script.stock_outs;
  return result;
}

}  // namespace lightcone
