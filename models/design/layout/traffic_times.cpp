// Routes a sample of each pattern, once on the real fabric and once with its flows spread evenly.
#include "design/layout/traffic_times.hpp"

#include <utility>

#include "collectives/send.hpp"
#include "program/load.hpp"

namespace lightcone {
namespace {

// A larger collective is timed by its first groups, and by their first transfers.
constexpr std::size_t most_ranks = 2048;
constexpr std::size_t most_transfers = 4096;
// The rank groups on this many GPUs show how the others lie.
constexpr std::uint32_t most_neighbours = 1152;

std::uint32_t nodes_of(const TrainingSpec& spec, const Cluster& cluster) {
  return ceil_div(static_cast<std::uint32_t>(spec.gpus()) / cluster.sites, cluster.gpus_per_node);
}

Placement placement_of(const LayoutSite& site, const Fabric& fabric, const TrainingSpec& spec, const RankGrid& grid) {
  return site.group().job.value().nodes.place(fabric, nodes_of(spec, site.cluster()), site.group().seed,
                                              group_gpus_of(spec, grid));
}

}  // namespace

TrafficTimes::TrafficTimes(const LayoutSite& site, TrainingSpec spec)
    : spec_(std::move(spec)),
      grid_(spec_, site.cluster(), site.group().job.value().settings),
      fabrics_(site.fabrics(spec_.gpus())),
      placement_(placement_of(site, fabrics_.real->fabric, spec_, grid_)),
      as_met_(std::make_shared<const Fabric>(
          fabric_as_met(fabrics_.real->fabric, placement_, nodes_of(spec_, site.cluster())))),
      first_(spec_, *as_met_, [this](Axis axis) { return first_groups(axis); }),
      neighbours_(spec_, *as_met_, [this](Axis axis) { return neighbouring_groups(axis); }),
      leaves_domains_(std::ranges::any_of(neighbours(), [&](const auto& place) {
        const IdRange<GpuId> gpus = grid_.rank_group(0, place.first, place.second);
        return as_met_->cluster().domain_of(gpus.first) != as_met_->cluster().domain_of(gpus[gpus.count - 1]);
      })) {}

std::vector<std::pair<std::uint32_t, std::uint32_t>> TrafficTimes::neighbours() const {
  const std::uint32_t pipelines = grid_.pipelines();
  const std::uint32_t count = std::clamp(most_neighbours / grid_.rank_group_gpus(), 1U, pipelines * spec_.pp);
  std::vector<std::pair<std::uint32_t, std::uint32_t>> places;
  places.reserve(count);
  for (std::uint32_t place = 0; place < count; ++place) {
    places.push_back(spec_.stages_outermost ? std::pair(place % pipelines, place / pipelines)
                                            : std::pair(place / spec_.pp, place % spec_.pp));
  }
  return places;
}

std::vector<Group> TrafficTimes::neighbouring_groups(Axis axis) const {
  std::vector<Group> groups;
  for (const auto& [pipeline, stage] : neighbours())
    std::ranges::move(grid_.groups(axis, 0, stage, pipeline, 1), std::back_inserter(groups));
  return groups;
}

std::vector<Group> TrafficTimes::first_groups(Axis axis) const {
  std::vector<Group> groups = grid_.groups(axis, 0, 0, 0, is_data_parallel(axis) ? grid_.pipelines() : 1);
  groups.resize(std::clamp<std::size_t>(most_ranks / grid_.size(axis), 1, groups.size()));
  return groups;
}

TrafficTimes::Routed TrafficTimes::route(Pattern pattern) {
  transfers_ += pattern.transfers.size();
  pattern.transfers.resize(std::min(pattern.transfers.size(), most_transfers));
  std::vector<Pattern> alone;
  alone.push_back(std::move(pattern));
  Program program;
  program.add_channel(std::move(alone), {});
  const auto load_on = [&](const HealthyFabric& healthy) {
    return route_pattern(program, PatternId{0}, {healthy.fabric, healthy.health, placement_});
  };
  const Load real = load_on(*fabrics_.real);
  const Load spread = fabrics_.spread == fabrics_.real ? real : load_on(*fabrics_.spread);
  return {{Bytes{1} / std::max(real.rate, spread.rate), Bytes{1} / real.rate},
          {std::min(real.latency, spread.latency), real.latency}};
}

Timing TrafficTimes::Routed::time_of(const Phase& phase) const {
  return (each_byte * phase.all_bytes().value) + Timing{phase.delay(latency.least), phase.delay(latency.likely)};
}

Timing TrafficTimes::time_in(Sample& sample, const Exchange& exchange) {
  const Schedule schedule = sample.planner.schedule(exchange);
  while (sample.routed.size() < sample.patterns.size())
    sample.routed.push_back(route(std::move(sample.patterns[sample.routed.size()])));
  Timing time;
  for (const Phase& phase : schedule) time += sample.routed[phase.pattern.index].time_of(phase);
  return time;
}

Timing TrafficTimes::of_one(const Exchange& exchange) {
  const auto [entry, is_new] = exchanges_.try_emplace(exchange);
  if (!is_new) return entry->second;
  Timing time = time_in(first_, exchange);
  if (is_data_parallel(exchange.axis)) {
    time.likely = std::max(time.likely, first_.planner.time(exchange).value());
  } else if (leaves_domains_) {
    time.likely = std::max(time.likely, time_in(neighbours_, exchange).likely);
  }
  return entry->second = time;
}

Timing TrafficTimes::of(const Exchanges& exchanges) {
  Timing sum;
  for (Exchange exchange : exchanges) {
    const double times = std::exchange(exchange.times, 1);
    sum += of_one(exchange) * times;
  }
  return sum;
}

Timing TrafficTimes::of_send(std::uint32_t from, std::uint32_t to, Bytes size) {
  const auto [entry, is_new] = sends_.try_emplace({from, to});
  if (is_new) {
    Program program;
    add_send_channel(program, *as_met_, grid_.rank_group(0, 0, from), grid_.rank_group(0, 0, to).first, size);
    entry->second = route(program.patterns()[PatternId{0}]);
  }
  return entry->second.time_of({{0}, size, 1, as_met_->spec().transport.launch});
}

}  // namespace lightcone
