// Projects a step's speed-up on 4 to 64 ranks from the windows of a run on one, and prints it as JSON.

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <numeric>
#include <set>

#include "flow/flow_model.hpp"
#include "flow/region_work.hpp"
#include "study/design_point.hpp"

namespace lightcone {
namespace {

constexpr Seconds latency = std::chrono::microseconds(2);  // of an MPI message
constexpr Rate bandwidth{12.5e9};

/// What a run on some ranks would do, summed over its windows.
struct Counts {
  std::uint64_t busiest_events = 0;
  std::uint64_t messages = 0;  // from one rank to another, each with all of a window's events
  std::uint64_t bytes = 0;
  Seconds talking{};
};

/// Each window ends with an all-to-all of small reports, in log2(ranks) rounds, and then the events go in one more.
Counts count(const WindowLog& log, int ranks) {
  const std::vector<int> rank_of = share_out(log.weights, ranks);
  Counts counts;
  for (const WindowLog::Window& window : log.windows) {
    std::vector<std::uint64_t> events(ranks);
    for (const auto& [block, handled] : window.turns) events[rank_of[block]] += handled;
    counts.busiest_events += std::ranges::max(events);

    std::set<std::pair<int, int>> pairs;
    std::vector<double> bytes(ranks);  // sent and received
    for (const auto& [from, to] : window.sends) {
      if (rank_of[from] == rank_of[to]) continue;
      pairs.emplace(rank_of[from], rank_of[to]);
      for (const std::uint32_t end : {from, to}) bytes[rank_of[end]] += static_cast<double>(log.event_bytes);
      counts.bytes += log.event_bytes;
    }
    counts.messages += pairs.size();
    counts.talking += std::bit_width(ranks - 1U) * latency;
    if (!pairs.empty()) counts.talking += latency + (Bytes{std::ranges::max(bytes)} / bandwidth);
  }
  return counts;
}

/// Returns the largest sum that a rank gets, if the blocks' amounts are dealt out to the ranks.
double busiest(const std::vector<double>& amounts, const WindowLog& log, int ranks) {
  const std::vector<int> rank_of = share_out(log.weights, ranks);
  std::vector<double> sums(ranks);
  for (std::size_t block = 0; block < amounts.size(); ++block) sums[rank_of[block]] += amounts[block];
  return std::ranges::max(sums);
}

/// Returns the time of the regions' work outside the windows, if each stage waits for its busiest rank. A gathering or
/// an exchange sends its counts and then its data, each in log2(ranks) rounds.
Seconds stage_time(const WindowLog& log, int ranks) {
  Seconds time{};
  for (const std::vector<double>& stage : log.stages) time += Seconds{busiest(stage, log, ranks)};
  if (ranks == 1) return time;
  const auto talking = [&](double bytes) {
    return (2 * std::bit_width(ranks - 1U) * latency) + (Bytes{bytes} / bandwidth);
  };
  for (const double bytes : log.gathered_bytes) time += talking(bytes);
  return time + talking(busiest(log.sent_bytes, log, ranks));
}

void project(const char* scenario, const std::vector<std::string>& overrides) {
  const DesignPoint design(Document::load(scenario, overrides));
  const Job job = design.place_job();
  WindowLog log;
  simulate_flows(Team(), job.step, design.fabric, job.placement, {}, {.measure_links = true, .window_log = &log});
  // Whatever is in no window and no stage, from the start of the process on, every rank does for itself.
  const Seconds all{processor_seconds()};
  const Seconds windows{log.window_seconds};
  const Seconds repeated = all - windows - stage_time(log, 1);

  const std::uint64_t events = count(log, 1).busiest_events;
  std::vector<std::string> rows;
  for (int ranks = 4; ranks <= 64; ranks *= 2) {
    const Counts counts = count(log, ranks);
    const double by_events = static_cast<double>(events) / static_cast<double>(counts.busiest_events);
    const Seconds parallel = (windows / by_events) + counts.talking;
    const Seconds stages = stage_time(log, ranks);
    rows.push_back(fmt::format(R"({{"ranks": {}, "busiest_events": {}, "messages": {}, "bytes": {}, "by_events": {}, )"
                               R"("with_network": {}, "with_set_up": {}, "talking_s": {}, "stages_s": {}}})",
                               ranks, counts.busiest_events, counts.messages, counts.bytes, by_events,
                               windows / parallel, all / (repeated + stages + parallel), counts.talking.count(),
                               stages.count()));
  }
  fmt::print(R"({{"regions": {}, "windows": {}, "events": {}, "repeated_s": {}, "shared_s": {}, "windows_s": {}, )"
             R"("rows": [{}]}})"
             "\n",
             log.weights.size(), log.windows.size(), events, repeated.count(), (all - repeated).count(),
             windows.count(), fmt::join(rows, ", "));
}

}  // namespace
}  // namespace lightcone

int main(int argc, char** argv) try {
  if (argc < 2) throw std::invalid_argument("usage: projection SCENARIO [KEY=VALUE]...");
  lightcone::project(argv[1], {argv + 2, argv + argc});
} catch (const std::exception& error) {
  std::fprintf(stderr, "%s\n", error.what());
  return 2;
}
