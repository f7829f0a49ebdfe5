// A model of one's own. Host 0 knows a rumour, and each host that hears it tells two others, so the last of N hosts
// hears it after floor(log2 N) delays.

#include <algorithm>
#include <iostream>
#include <lightcone/engine.hpp>
#include <lightcone/scenario.hpp>
#include <lightcone/world.hpp>

namespace {

struct Rumour {};
using Engine = lightcone::Engine<lightcone::Nanoseconds, Rumour>;

struct Gossip {
  void handle(Engine::Context& context, Rumour rumour) {
    heard[context.self()] = lightcone::since_start(context.now()).count();
    for (const lightcone::ProcessId next : {(2 * context.self()) + 1, (2 * context.self()) + 2}) {
      if (next < heard.size()) context.send(next, context.now() + context.lookahead(), rumour);
    }
  }

  std::vector<double> heard;  // in seconds; each host writes only its own
};

void simulate(const lightcone::Team& team, const lightcone::Settings& settings) {
  const std::uint32_t hosts = settings.need("hosts").count(1, 1'000'000);
  const lightcone::Seconds delay = settings.get("delay", "1 s").time(lightcone::Zero::refused);
  settings.finish();

  Gossip model{std::vector<double>(hosts)};
  const lightcone::Partition partition(team, std::vector(hosts, 1.0));
  Engine engine(team, partition);
  engine.run(model, lightcone::to_ticks<lightcone::Nanoseconds>(delay), {}, lightcone::never<lightcone::Nanoseconds>,
             [&](Engine::Context& context) {
               if (context.self() == 0) model.handle(context, {});
             });
  const double last = std::ranges::max(team.gather(model.heard));
  if (team.is_root()) std::cout << last << '\n';
}

}  // namespace

int main(int argc, char** argv) try {
  const lightcone::World world;
  simulate(world.team(), lightcone::Scenario(argc > 1 ? argv[1] : "gossip.toml").settings());
} catch (const std::exception& error) {
  std::cerr << error.what() << '\n';
  return 1;
}
