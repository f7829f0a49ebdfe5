#include "reliability/repair_time.hpp"

#include <boost/random/lognormal_distribution.hpp>
#include <cmath>

namespace lightcone {

Seconds RepairTime::draw(RandomStream& random) const {
  switch (law) {
    case Law::exponential: return -mean * std::log(random.uniform());
    case Law::lognormal:
      return median * boost::random::lognormal_distribution(0.0, std::sqrt(2 * std::log(mean / median)))(random);
    default: return mean;
  }
}

RepairTime read_repair_time(const Value& value) {
  using Law = RepairTime::Law;
  if (!value.is_table()) return {Law::fixed, value.time()};
  const Settings settings = value.table();
  RepairTime repair{
      settings.get("distribution", "exponential").choice<Law>({"exponential", "lognormal", "fixed"}, {"weibull"}),
      settings.need("mean").time()};
  if (repair.law == Law::lognormal) {
    repair.median = settings.need("median").time(Zero::refused);
    if (repair.median > repair.mean) settings.need("median").refuse("a lognormal's median is at most its mean");
  }
  settings.finish();
  return repair;
}

}  // namespace lightcone
