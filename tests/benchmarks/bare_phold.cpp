// PHOLD with no engine: one std::priority_queue and one mt19937_64. It is the yardstick for a machine's speed.

#include <cstdint>
#include <iostream>
#include <queue>
#include <random>
#include <string>

namespace {

struct Event {
  double time;
  std::uint32_t process;

  friend bool operator>(const Event& a, const Event& b) { return a.time > b.time; }
};

}  // namespace

int main(int argc, char** argv) {
  if (argc != 3) {
    std::cerr << "usage: bare_phold PROCESSES END\n";
    return 2;
  }
  const auto processes = static_cast<std::uint32_t>(std::stoul(argv[1]));
  const double end = std::stod(argv[2]);
  std::mt19937_64 random(1);
  std::exponential_distribution<double> extra(1 / 0.9);
  std::priority_queue<Event, std::vector<Event>, std::greater<>> queue;
  const auto pass_on = [&](Event event) {
    const std::uint64_t bits = random();
    const auto target = bits % 4 == 0 ? static_cast<std::uint32_t>(((bits >> 32) * processes) >> 32) : event.process;
    queue.push({event.time + 0.1 + extra(random), target});
  };

  for (std::uint32_t process = 0; process < processes; ++process) pass_on({0, process});
  std::uint64_t events = 0;
  for (; queue.top().time < end; ++events) {
    const Event event = queue.top();
    queue.pop();
    pass_on(event);
  }
  std::cout << "{\"events\": " << events << "}\n";
}
