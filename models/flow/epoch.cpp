// Routes each rank's channels, and exchanges the results so that every region knows the load on its own links.

#include "flow/epoch.hpp"

#include <algorithm>
#include <numeric>
#include <utility>

#include "flow/feedback_delay.hpp"
#include "program/link_use.hpp"
#include "program/pattern_router.hpp"

namespace lightcone {
namespace {

/// A region that takes part in a channel that crosses regions.
struct Participant {
  ChannelId channel;
  RegionId region;
};

double total_weight(const Pattern& pattern) {
  double weight = pattern.mesh_pairs();
  for (const Transfer& transfer : pattern.transfers) weight += transfer.weight;
  return weight;
}

}  // namespace

/// What routing the channels of one region gives to the others.
struct Epoch::Routed {
  /// A wide collective has millions of spans. They are kept in parcels, each of which is freed once it is dealt out.
  std::vector<Spans> parcels;
  /// These are sorted by channel, and then by region.
  std::vector<Participant> participants;
  std::vector<CrossingPhase> crossings;
  bool spreads_flows = false;

  Spans& open_parcel() {
    constexpr std::size_t spans_in_a_parcel = 1 << 15;
    return parcels.empty() || parcels.back().spans.size() == spans_in_a_parcel ? parcels.emplace_back()
                                                                               : parcels.back();
  }
};

/// Routes the channels that one region owns.
class Epoch::RegionRouter {
 public:
  RegionRouter(Epoch& epoch, RegionId owner, const Router& router, const LoadObserver& observe, Routed& routed)
      : decomposition_(epoch.decomposition_),
        owner_(owner),
        router_(router),
        patterns_(router),
        observe_(observe),
        summaries_(epoch.summaries_[owner]),
        own_spans_(epoch.spans_[owner]),
        routed_(routed) {}

  void route(ChannelId id) {
    const ChannelPlan& plan = decomposition_.program.plan_of(id);
    const IdRange<PatternId> ids = decomposition_.patterns_of(id);
    others_.clear();
    for (const PatternId pattern : ids) {
      const Pattern& transfers = plan.patterns[pattern - ids.first];
      routed_.spreads_flows |= has_too_many_flows(transfers, router_.fabric.spec());
      add_load(pattern, patterns_.route(transfers, pattern, decomposition_.program.outlines()[id].shift));
    }
    if (!others_.empty() || !decomposition_.guests_of(id).empty()) add_crossing(id, plan);
  }

 private:
  /// Joins neighbouring spans with equal shares, such as those of a node's NICs, if they are in one region and tier.
  /// Notes the region of each span that is left. A span of scale-up links has the health of its first, so those are
  /// joined only while all are healthy.
  void join_spans(std::vector<LinkSpan>& spans) {
    const Inventory& inventory = router_.fabric.inventory();
    const bool healthy = router_.health.impairments().empty();
    const auto continues = [&](const LinkSpan& last, const LinkSpan& next) {
      const LinkId link = next.links.first;
      if (last.links.first + last.links.count != link || last.share != next.share) return false;
      if (inventory.is_scale_up(link) ? !healthy : inventory.cable_of(link).index == 0) return false;
      return tier_of(router_.fabric, last.links.first) == tier_of(router_.fabric, link);
    };
    regions_.clear();
    for (const LinkSpan& span : spans) {
      const RegionId region = router_.fabric.region_of(span.links.first);
      if (!regions_.empty() && regions_.back() == region && continues(spans[regions_.size() - 1], span)) {
        spans[regions_.size() - 1].links.count += span.links.count;
      } else {
        spans[regions_.size()] = span;
        regions_.push_back(region);
      }
    }
    spans.resize(regions_.size());
  }

  void add_load(PatternId pattern, Load& load) {
    join_spans(load.spans);
    observe_(owner_, size32(summaries_), load);
    LoadSummary& summary = summaries_.emplace_back(LoadSummary{load.rate, load.latency});
    for (std::size_t index = 0; index < regions_.size(); ++index) {
      const RegionId region = regions_[index];
      (region == owner_ ? own_spans_ : routed_.open_parcel()).add(region, pattern, load.rate, load.spans[index]);
      summary.leaves_region |= region != owner_;
      if (region != owner_ && (others_.empty() || others_.back() != region)) others_.push_back(region);
    }
  }

  void add_crossing(ChannelId id, const ChannelPlan& plan) {
    others_.push_back(owner_);
    std::ranges::sort(others_);
    others_.erase(std::unique(others_.begin(), others_.end()), others_.end());
    for (const RegionId region : others_) routed_.participants.push_back({id, region});
    std::vector<double> weights;
    weights.reserve(plan.patterns.size());
    for (const Pattern& pattern : plan.patterns) weights.push_back(total_weight(pattern));
    const std::span<const LoadSummary> loads = std::span(summaries_).last(plan.patterns.size());
    const std::uint32_t uses = decomposition_.program.outlines()[id].uses;
    for (const Schedule& schedule : plan.operations) {
      for (const Phase& phase : schedule) {
        const LoadSummary& load = loads[phase.pattern.index];
        if (load.rate.value == 0) continue;
        const double bytes = phase.all_bytes().value * weights[phase.pattern.index] * uses / size32(plan.operations);
        routed_.crossings.push_back({uncontended_time(phase, load.rate, load.latency).count(), bytes});
      }
    }
  }

  const Decomposition& decomposition_;
  RegionId owner_;
  const Router& router_;
  PatternRouter patterns_;
  const LoadObserver& observe_;
  std::vector<LoadSummary>& summaries_;
  Spans& own_spans_;
  Routed& routed_;
  /// This holds the region of each span of the latest load.
  std::vector<RegionId> regions_;
  /// The present channel uses the links of these other regions.
  std::vector<RegionId> others_;
};

void Epoch::Spans::add(RegionId region, PatternId pattern, Rate uncontended, const LinkSpan& span) {
  if (runs.empty() || runs.back().region != region || runs.back().pattern != pattern)
    runs.push_back({region, pattern, 0, uncontended});
  ++runs.back().count;
  spans.push_back(span);
}

template <class TargetOf>
void Epoch::Spans::deal_out(TargetOf target_of) const {
  auto first = spans.begin();
  for (const SpanRun& run : runs) {
    Spans& target = target_of(run);
    target.runs.push_back(run);
    target.spans.insert(target.spans.end(), first, first + run.count);
    first += run.count;
  }
}

Epoch::Epoch(const Decomposition& decomposition, const Router& router, StepTime end, double delay_share,
             const LoadObserver& observe)
    : decomposition_(decomposition),
      end_(end),
      summaries_(decomposition.work),
      first_participant_(decomposition.program.outlines().size() + 1),
      spans_(decomposition.work) {
  const RegionWork& work = decomposition.work;
  PerRegion<Routed> routed(work);
  work.side_by_side([&](RegionId region) {
    RegionRouter region_router(*this, region, router, observe, routed[region]);
    for (const ChannelId id : decomposition.channels.in(region)) region_router.route(id);
  });
  spreads_flows_ = std::ranges::any_of(routed, &Routed::spreads_flows);
  deliver_spans(routed);

  std::vector<Participant> all = work.gather([&](RegionId region) { return routed[region].participants; });
  std::ranges::stable_sort(all, {}, &Participant::channel);
  for (const auto& [channel, region] : all) {
    ++first_participant_[channel + 1];
    participants_.push_back(region);
  }
  std::partial_sum(first_participant_.begin(), first_participant_.end(), first_participant_.begin());

  // If nothing crosses regions, any delay gives the same result, and a long one makes few windows.
  constexpr Seconds longest_delay = std::chrono::hours(1);
  const Seconds chosen = choose_feedback_delay(
      decomposition.program, work.gather([&](RegionId region) { return routed[region].crossings; }), delay_share);
  const Seconds delay = router.fabric.spec().feedback_delay.value_or(participants_.empty() ? longest_delay : chosen);
  feedback_delay_ = std::max(Picoseconds{1}, to_ticks<Picoseconds>(std::min(delay, longest_delay)));
}

/// An exchange copies what it sends twice. So the spans for other ranks go in rounds, each of a few megabytes.
void Epoch::deliver_spans(PerRegion<Routed>& routed) {
  constexpr std::size_t spans_in_a_round = 1 << 18;
  const RegionWork& work = decomposition_.work;
  const Team& team = work.team();
  std::vector<std::vector<Spans>> rounds;
  std::size_t sent = 0;
  const auto target_of = [&](const SpanRun& run) -> Spans& {
    if (work.partition().is_local(run.region)) return spans_[run.region];
    if (sent >= rounds.size() * spans_in_a_round) rounds.emplace_back(team.size());
    sent += run.count;
    return rounds.back()[work.partition().rank_of(run.region)];
  };
  work.in_turn([&](RegionId region) {
    for (Spans& parcel : routed[region].parcels) {
      work.note_sent(region, std::span(parcel.runs).size_bytes() + std::span(parcel.spans).size_bytes());
      std::exchange(parcel, {}).deal_out(target_of);
    }
  });
  rounds.resize(std::ranges::max(team.gather(std::vector{rounds.size()})), std::vector<Spans>(team.size()));
  for (std::vector<Spans>& outgoing : rounds) {
    const auto exchange = [&]<class T>(std::vector<T> Spans::* part) {
      std::vector<std::vector<T>> lists;
      lists.reserve(outgoing.size());
      for (Spans& spans : outgoing) lists.push_back(std::move(spans.*part));
      return team.exchange(lists);
    };
    const Spans arrived{exchange(&Spans::runs), exchange(&Spans::spans)};
    arrived.deal_out([&](const SpanRun& run) -> Spans& { return spans_[run.region]; });
  }
}

/// The runs of one pattern arrived in the order of their links, so only the patterns need sorting.
std::vector<Epoch::RegionSpan> Epoch::spans_in(RegionId region) const {
  const auto& [runs, spans] = spans_[region];
  std::vector<std::pair<const SpanRun*, std::size_t>> starts;
  starts.reserve(runs.size());
  for (std::size_t first = 0; const SpanRun& run : runs)
    starts.emplace_back(&run, std::exchange(first, first + run.count));
  std::ranges::stable_sort(starts, {}, [](const auto& start) { return start.first->pattern; });
  std::vector<RegionSpan> sorted;
  sorted.reserve(spans.size());
  for (const auto& [run, first] : starts) {
    for (const LinkSpan& span : std::span(spans).subspan(first, run->count))
      sorted.push_back({region, run->pattern, span, run->uncontended});
  }
  return sorted;
}

}  // namespace lightcone
