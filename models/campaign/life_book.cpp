#include "campaign/life_book.hpp"

namespace lightcone {

bool LifeBook::end(const FailureClocks::Life& life) {
  Entry& entry = entries_[{life.cause, life.part.index}];
  if (entry.number != life.number) return false;
  entry.ended = true;
  return true;
}

void LifeBook::begin_next(CampaignContext& context, std::uint32_t cause, Part part) {
  Entry& entry = entries_[{cause, part.index}];
  entry = {entry.number + 1, false};
  const FailureClocks::Life life{cause, part, entry.number, since_start(context.now()), !replaced_.contains(part)};
  context.send(context.self(), after(context.now(), clocks_.fate_of(life, replica_).lifetime), {group_, life});
}

void LifeBook::replace(CampaignContext& context, Part part) {
  for (std::uint32_t cause = 0; cause < clocks_.causes().size(); ++cause) {
    if (clocks_.causes()[cause].part != part.kind || !clocks_.causes()[cause].heeds_new_parts()) continue;
    replaced_.insert(part);
    if (!entries_[{cause, part.index}].ended) begin_next(context, cause, part);
  }
}

}  // namespace lightcone
