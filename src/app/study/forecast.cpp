// Chooses the points of a study that get a pilot run, and scales what those took to all its work.
#include "study/forecast.hpp"

#include <algorithm>
#include <cmath>
#include <fstream>
#include <limits>
#include <numeric>
#include <set>

#include "campaign/faults/hazards.hpp"
#include "study/pilot.hpp"

namespace lightcone {
namespace {

using namespace std::chrono_literals;

// A pilot writes nothing, so these costs of results are fitted to examples.
constexpr Seconds per_record = 200us;  // This stores and merges one replica.
constexpr Seconds per_part = 20ms;     // This writes a part file, and reads it back.
constexpr Bytes memory_for_files{12e6};
constexpr Bytes memory_per_point{40e3};
constexpr Bytes memory_per_rare_figure{200};
constexpr Bytes part_overhead{110e3};
constexpr Bytes per_event{170};

/// An audit, a trial of advice or a further thread needs about this share of a pilot's memory besides.
constexpr double further_share = 0.3;
/// Starting a replica takes about as long as this many faults.
constexpr double faults_per_start = 100;

constexpr std::size_t most_pilots = 8;
/// Even when patience is over, a design gets a pilot if it has under a quarter of the GPUs of any that had one.
constexpr double unlike_gpus = 4;

/// What sets the cost of one point against that of another.
struct Size {
  Size(const Plan& plan, std::uint32_t point) {
    const DesignPoint design(plan.document(point, plan.median_inputs()));
    const CampaignSpec& spec = design.campaign;
    const Hazards hazards(spec, design.groups);
    for (std::size_t group = 0; group < design.groups.size(); ++group) {
      gpus += design.groups[group].fabric.cluster().gpus();
      scripted_faults += static_cast<double>(hazards.of(group).scripted.size());
    }
    faults_per_second = hazards.faults_per_second();
    target = spec.steps.value_or(spec.tokens.value_or(0));
    limit = spec.duration.value_or(longest_campaign);
    is_exact = spec.exact_steps;
    audited_replicas = spec.audited_replicas;
    event_replicas = spec.event_replicas;
  }

  /// Returns the factor by which two designs differ in their GPUs. An exact step is like no estimated one.
  double unlikeness(const Size& other) const {
    return is_exact == other.is_exact ? std::max(gpus / other.gpus, other.gpus / gpus)
                                      : std::numeric_limits<double>::infinity();
  }

  double gpus = 0;
  double scripted_faults = 0;
  double faults_per_second = 0;
  /// This counts steps or tokens, and is 0 if the campaign has no target.
  double target = 0;
  Seconds limit{};
  bool is_exact = false;
  std::uint32_t audited_replicas = 0;
  std::uint32_t event_replicas = 0;
};

/// A pilot run, with the size of its point.
struct Sample {
  /// Returns how many faults a replica of another point meets.
  double faults_of(const Size& other) const {
    const double targets = size.target > 0 ? other.target / size.target : 1;
    const Seconds duration = other.target > 0 ? std::min(other.limit, targets * pilot.duration) : other.limit;
    return other.scripted_faults + (other.faults_per_second * duration.count());
  }

  Seconds replica_of(const Size& other) const {
    return pilot.replica * ((faults_per_start + faults_of(other)) / (faults_per_start + faults_of(size)));
  }

  std::size_t family;
  Size size;
  Pilot pilot;
};

/// Returns the sample of this family, or else the one that is most like it.
const Sample& nearest(const std::vector<Sample>& samples, std::size_t family, const Size& size) {
  return *std::ranges::min_element(
      samples, {}, [&](const Sample& sample) { return sample.family == family ? 0 : size.unlikeness(sample.size); });
}

/// Runs a pilot of the largest family, and then each time of the one that is least like those that have had theirs.
/// `sizes` holds the size of each family's first point.
std::vector<Sample> take_samples(const Plan& plan, const std::vector<Size>& sizes, Seconds patience) {
  const Seconds end = processor_time() + patience;
  std::vector<Sample> samples;
  std::vector<std::size_t> left(sizes.size());
  std::iota(left.begin(), left.end(), 0);
  const auto priority = [&](std::size_t family) {
    return samples.empty() ? sizes[family].gpus
                           : sizes[family].unlikeness(nearest(samples, family, sizes[family]).size);
  };
  while (!left.empty() && samples.size() < most_pilots) {
    const auto next = std::ranges::max_element(left, {}, priority);
    if (!samples.empty() && processor_time() > end && priority(*next) <= unlike_gpus) break;
    const std::size_t family = *next;
    left.erase(next);
    // A run notes that a design is infeasible and goes on, unless no design is left.
    const bool is_last_hope = samples.empty() && left.empty();
    try {
      samples.push_back({family, sizes[family], run_pilot(plan, plan.families()[family].front(), patience)});
    } catch (const InputError&) {
      if (is_last_hope) throw;
    } catch (const SimulationError&) {
      if (is_last_hope) throw;
    }
  }
  return samples;
}

/// Reads /proc, since getrusage would also count the process that started this one.
Bytes peak_memory() {
  std::ifstream status("/proc/self/status");
  double kibibytes = 0;
  for (std::string word; status >> word;) {
    if (word == "VmHWM:") status >> kibibytes;
  }
  return Bytes{1024 * kibibytes};
}

/// Adds up the costs of a study's points.
class Tally {
 public:
  explicit Tally(const Plan& plan)
      : plan_(plan), replicas_(plan.spec().replicas), routings_(std::min(plan.spec().routings, replicas_)) {}

  void add_family(const std::vector<std::uint32_t>& family, const Size& first, const Sample& sample) {
    const double scale = first.gpus / sample.size.gpus;
    std::uint32_t steps = routings_;
    for (const std::uint32_t point : family) {
      steps += further_steps(plan_.points()[point]);
      add_point(point == family.front() ? first : Size(plan_, point), sample, scale);
    }
    sum_.healthy_steps += steps;
    sum_.set_up += scale * ((steps * sample.pilot.step) + sample.pilot.explanation);
    steps_ += scale * sample.pilot.step;
  }

  /// `start` is the memory that the process had before the pilots.
  Forecast total(Seconds planning, Bytes start) const {
    Forecast sum = sum_;
    sum.set_up += planning;
    const double parts =
        std::min(static_cast<double>(sum.replicas),
                 (points_ * routings_) + std::max({20.0, records_.value / 2e6, sum.simulation / 1min}));
    sum.simulation += audits() + advice() + (parts * per_part);
    // Each part holds the study's whole scenario.
    const Bytes part = part_overhead + Bytes{static_cast<double>(plan_.header().scenario.size())};
    sum.output = (records_ * 2) + (part * parts);
    sum.thread_memory = Bytes{peak_memory().value - start.value} * further_share;
    sum.rank_memory = peak_memory() + sum.thread_memory + memory_for_files + kept_;
    return sum;
  }

 private:
  void add_point(const Size& size, const Sample& sample, double scale) {
    const Pilot& pilot = sample.pilot;
    ++points_;
    sum_.replicas += replicas_;
    one_replica_each_ += sample.replica_of(size);
    sum_.simulation += (scale * (((routings_ + 1) * pilot.opening) + pilot.header)) +
                       (replicas_ * (sample.replica_of(size) + per_record));
    audits_ += scale * std::min(replicas_, size.audited_replicas) * pilot.audit;
    kept_ = kept_ + memory_per_point + (memory_per_rare_figure * pilot.rare_figures);
    const double events = 3 * sample.faults_of(size);  // A fault brings a repair and a restart.
    records_ = records_ + Bytes{pilot.numbers * sizeof(double) * replicas_} +
               (per_event * (events * std::min(replicas_, size.event_replicas)));
  }

  /// Returns how many of the point's measured designs are new, and need a step of their own.
  std::uint32_t further_steps(const Plan::Point& point) {
    std::uint32_t further = 0;
    for (const auto& reference : point.measured_on) {
      if (reference && measured_designs_.insert(reference->entry).second && point.is_scaled) ++further;
    }
    return further;
  }

  /// A decision audits only the few designs that its answer names.
  Seconds audits() const { return plan_.spec().decision ? audits_ * std::min(1.0, 4 / points_) : audits_; }

  /// A study of eight replicas or more ends with trials of advice. They simulate the leader's step again, and run about
  /// a quarter as many replicas as the study, within bounds.
  Seconds advice() const {
    if (sum_.replicas < 8) return {};
    return (steps_ / static_cast<double>(plan_.families().size())) +
           (std::clamp(static_cast<double>(sum_.replicas) / 4, 6.0, 100.0) * one_replica_each_ / points_);
  }

  const Plan& plan_;
  std::uint32_t replicas_;
  std::uint32_t routings_;
  Forecast sum_;
  double points_ = 0;
  /// These are the times of one healthy step of each family, of one replica of each point, and of all audits.
  Seconds steps_{};
  Seconds one_replica_each_{};
  Seconds audits_{};
  /// This memory stays in use until the results are written.
  Bytes kept_;
  Bytes records_;
  std::set<std::uint32_t> measured_designs_;
};

}  // namespace

Forecast forecast(const Plan& plan, Seconds patience) {
  const Seconds planning = processor_time();
  const Bytes start = peak_memory();
  std::vector<Size> sizes;
  sizes.reserve(plan.families().size());
  for (const std::vector<std::uint32_t>& family : plan.families()) sizes.emplace_back(plan, family.front());
  const std::vector<Sample> samples = take_samples(plan, sizes, patience);
  Tally tally(plan);
  for (std::size_t family = 0; family < sizes.size(); ++family)
    tally.add_family(plan.families()[family], sizes[family], nearest(samples, family, sizes[family]));
  return tally.total(planning, start);
}

}  // namespace lightcone
