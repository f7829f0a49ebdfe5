// A libFuzzer target for each parser, of which --parser=NAME picks one. Whatever its input, a parser must return or
// throw an InputError.

#include <cstdio>
#include <cstdlib>
#include <map>
#include <span>

#include "calibration/nccl_log.hpp"
#include "fabric/import/parts_list.hpp"
#include "fabric/import/site_plan.hpp"
#include "lightcone/error.hpp"
#include "lightcone/table.hpp"
#include "reliability/incident_log.hpp"
#include "scenario/document.hpp"
#include "workload/import/chakra.hpp"
#include "workload/import/hugging_face.hpp"
#include "workload/import/simai_file.hpp"

namespace lightcone {
namespace {

/// Files of a few bytes can stand for millions of parts, on which a fuzzer's time would be wasted.
constexpr std::uint32_t most_parts = 1000;

template <class Action>
void attempt(Action action) {
  try {
    action();
  } catch (const InputError& error) {
    if (*error.what() == '\0') std::abort();
  }
}

void quantity(const Source& source) {
  using enum Dimension;
  for (const Dimension dimension : {time, size, rate, length, power, failure_rate}) {
    attempt([&] {
      if (!(parse_quantity(source.text, dimension) >= 0)) std::abort();
    });
  }
}

void table(const Source& source) {
  const Table table = Table::parse(source, {Table::with_unit("a"), Table::optional(Table::with_unit("b|c"))});
  for (std::size_t row = 0; row < table.rows(); ++row) {
    for (const std::size_t column : {0, 1}) {
      attempt([&] { table.integer(row, column, -9, 1'000'000); });
      attempt([&] { table.price(row, column); });
      attempt([&] { table.time(row, column); });
    }
  }
}

void parts_list(const Source& source) {
  static const Document blank = Document::parse("", "fuzz.toml");
  read_parts_list(source, blank.with({}).settings());
}

void plan(Survey survey) {
  choose_nodes(survey, {});
  if (survey.links.empty() || survey.links.size() > most_parts) return;
  SurveyDefaults defaults{survey.counts_links ? std::min(survey.usual_links, 8U) : 2};
  defaults.rates.fill({50e9});
  defaults.oversubscription.fill(2);
  plan_site(std::move(survey), defaults);
}

/// The ranks' files follow each other, with a mark between them.
void chakra(const Source& source) {
  constexpr std::string_view mark = "<rank>";
  std::vector<ChakraRank> ranks;
  for (std::size_t start = 0; start <= source.text.size();) {
    const std::string file(source.text.substr(start, source.text.find(mark, start) - start));
    ranks.push_back(read_chakra_rank({source.name, file}));
    start += file.size() + mark.size();
  }
  join_chakra_ranks(ranks, {});
  join_chakra_ranks(ranks, {"dp*"});
}

void simai(const Source& source) {
  if (read_simai_workload(source).gpus <= most_parts) read_simai(source);
}

using Parser = void (*)(const Source&);

const std::map<std::string_view, Parser> parsers{
    {"quantity", quantity},
    {"table", table},
    {"parts", parts_list},
    {"ibnetdiscover", [](const Source& source) { plan(read_ibnetdiscover(source)); }},
    {"slurm", [](const Source& source) { plan(read_slurm_topology(source, most_parts)); }},
    {"edges", [](const Source& source) { plan(read_edge_list(source, 1)); }},
    {"cables", [](const Source& source) { plan(read_cable_schedule(source, {})); }},
    {"config", [](const Source& source) { read_hugging_face(source); }},
    {"chakra", chakra},
    {"simai", simai},
    {"nccl", [](const Source& source) { read_nccl_log(source); }},
    {"incidents", [](const Source& source) { read_incident_log(source); }},
    {"events", [](const Source& source) { read_incident_log({"fuzz.json", source.text}); }}};

Parser chosen = nullptr;

}  // namespace
}  // namespace lightcone

// NOLINTBEGIN(readability-identifier-naming): libFuzzer names these
extern "C" int LLVMFuzzerInitialize(const int* count, char*** arguments) {
  for (const std::string_view argument : std::span(*arguments, *count)) {
    for (const auto& [name, parser] : lightcone::parsers) {
      if (argument == std::string("--parser=").append(name)) lightcone::chosen = parser;
    }
  }
  if (lightcone::chosen != nullptr) return 0;
  std::fputs("give --parser=NAME, with a name from tests/fuzz/targets.cpp\n", stderr);
  std::exit(2);
}

extern "C" int LLVMFuzzerTestOneInput(const char* data, std::size_t size) {
  lightcone::attempt([&] { lightcone::chosen({"fuzz", {data, size}}); });
  return 0;
}
// NOLINTEND(readability-identifier-naming)
