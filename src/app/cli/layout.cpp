// Implements `lightcone layout`, which ranks the layouts that a scenario's "auto" keys allow.

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <cmath>

#include "cli/commands.hpp"
#include "cli/json_output.hpp"
#include "cli/scenario_file.hpp"
#include "results/atomic_file.hpp"
#include "scenario/inline_toml.hpp"
#include "study/chosen_layout.hpp"
#include "study/layout_ranking.hpp"
#include "study/step_json.hpp"

namespace lightcone {
namespace {

constexpr std::string_view layout_mark = "# Written by lightcone layout.";

struct Reason {
  std::string name;
  std::uint64_t layouts;
  std::string_view text;
};

std::vector<Reason> reasons_of(const LayoutRanking& ranking) {
  const RuledOut& out = ranking.ruled_out;
  return {
      {"gpus", out.gpus, "need more GPUs than the job may have"},
      {"divisibility", out.divisibility, "do not divide the batch, the model or the sites"},
      {"memory", out.memory, "do not fit memory"},
      {"size", out.size, "have too many passes to simulate"},
      {"slower", ranking.slower(),
       ranking.most_gain == 0 ? "cannot beat the best, by their bounds" : "are slower by their bounds or estimates"}};
}

Json to_json(const LayoutRanking& ranking) {
  Json json{{"name", ranking.name}};
  for (const RankedLayout& layout : ranking.layouts) {
    json["layouts"].push_back({{"settings", settings_json(layout.settings)},
                               {"step_time_s", layout.step.count()},
                               {"tokens_per_second", layout.tokens_per_second},
                               {"memory_bytes", layout.memory.value},
                               {"gpus", layout.gpus},
                               {"limit", to_json(layout.limit)},
                               {"close", layout.is_close}});
  }
  json["estimates"] = Json::array();
  for (const auto& [settings, step] : ranking.estimates)
    json["estimates"].push_back({{"settings", settings_json(settings)}, {"step_time_s", step.count()}});
  json.update({{"close_within", close_share},
               {"auto", ranking.taken_by_auto ? Json(*ranking.taken_by_auto) : Json()},
               {"considered", ranking.considered},
               {"simulated", ranking.simulated},
               {"most_gain", ranking.most_gain}});
  for (const Reason& reason : reasons_of(ranking)) json["ruled_out"][reason.name] = reason.layouts;
  return json;
}

std::string layouts_text(const LayoutRanking& ranking) {
  const auto row = [](const auto&... cells) {
    return fmt::format("{:>3} {:>10} {:<14} {:>12} {:>9} {:>9}  {}\n", cells...);
  };
  std::string text = row("", "step", "", "tokens/s", "GPUs", "memory", "limit");
  for (std::size_t place = 0; const RankedLayout& layout : ranking.layouts) {
    const double behind = (layout.step / ranking.layouts[0].step) - 1;
    const std::string standing =
        place == 0 ? "" : fmt::format("+{:.1f}%{}", 100 * behind, layout.is_close ? ", close" : "");
    text += row(++place, fmt::format("{:.5g} s", layout.step.count()), standing,
                with_commas(std::llround(layout.tokens_per_second)), with_commas(layout.gpus), to_text(layout.memory),
                layout.limit.cause);
    if (!layout.settings.empty()) text += fmt::format("    {}\n", to_text(layout.settings));
  }
  if (!ranking.estimates.empty()) text += "The next best by their estimates, which --top 5 would simulate:\n";
  for (const auto& [settings, step] : ranking.estimates) {
    const double behind = (step / ranking.layouts[0].step) - 1;
    text += fmt::format("    about {:.3g} s, {:+.0f}%{}: {}\n", step.count(), 100 * behind,
                        behind < close_share ? ", close" : "", to_text(settings));
  }
  return text;
}

std::string to_text(const LayoutRanking& ranking) {
  std::string text = fmt::format("{}: the fastest of {} layouts\n{}\n", ranking.name, with_commas(ranking.considered),
                                 layouts_text(ranking));
  const auto count = [](std::uint64_t layouts, std::string_view what) {
    return layouts == 0 ? "" : fmt::format("{:>14} {}\n", with_commas(layouts), what);
  };
  for (const Reason& reason : reasons_of(ranking)) text += count(reason.layouts, reason.text);
  text += count(ranking.simulated, "had the whole step simulated");
  if (ranking.most_gain > 0) {
    text += fmt::format("By their bounds, none of those left out can be over {:.1f}% faster than the best.\n",
                        std::ceil(1000 * ranking.most_gain) / 10);
  }
  if (std::ranges::any_of(ranking.layouts, &RankedLayout::is_close)) {
    text += fmt::format("The model cannot tell a close layout from the best, since it is within {:.0f}%.\n",
                        100 * close_share);
  }
  if (ranking.taken_by_auto != 0)
    text += R"("auto" searches less far, and takes a slower layout; use -o to keep the best.)"
            "\n";
  return text;
}

/// Returns a scenario that has the command's own as its base, with the overrides and the best layout.
std::string scenario_with(const std::vector<Change>& layout, const ScenarioSource& source) {
  Document changed = Document::parse("", "", source.overrides).with(layout);
  changed.take_paths_from(DesignPoint(source.load(), DesignPoint::Slice::whole_site).document);
  return fmt::format("{}\nbase = {}\n\n{}", layout_mark, inline_toml({absolute(source.file).string()}),
                     changed.to_toml());
}

}  // namespace

void execute(const LayoutCommand& command, const Invocation& invocation) {
  if (command.output) {
    check_scenario_output(*command.output, command.scenario.file, "layout", layout_mark);
    check_output_folder(absolute(*command.output).parent_path());
  }
  const LayoutRanking ranking = rank_layouts(invocation.team(), command.scenario.load(), command.top);
  invocation.note(ranking.notes);
  if (command.output && invocation.team().is_root()) {
    make_output_folder(absolute(*command.output).parent_path());
    publish_text(*command.output, scenario_with(ranking.layouts[0].settings, command.scenario));
  }
  if (invocation.wants_json()) {
    print_json(invocation, to_json(ranking), {});
    return;
  }
  invocation.print(to_text(ranking));
  if (command.output) invocation.print(fmt::format("{} is the scenario with the best\n", command.output->string()));
}

}  // namespace lightcone
