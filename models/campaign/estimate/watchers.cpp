#include "campaign/estimate/watchers.hpp"

#include <algorithm>
#include <utility>

#include "lightcone/random.hpp"

namespace lightcone {

Watchers::Watchers(std::uint32_t links, std::uint32_t transfers,
                   const std::vector<std::pair<std::uint32_t, std::uint32_t>>& pairs)
    : latest_(links) {
  Healthy healthy{{links, pairs}, std::vector<std::uint64_t>(transfers)};
  for (const auto& [link, transfer] : pairs) healthy.routes[transfer] += mix(1, link);
  healthy_ = std::make_shared<Healthy>(std::move(healthy));
}

void Watchers::note(std::uint32_t transfer, std::span<const std::uint32_t> links) {
  std::uint64_t route = 0;
  for (const std::uint32_t link : links) route += mix(1, link);
  if (route == healthy_->routes[transfer]) return;
  for (const std::uint32_t link : links) notes_.push_back({transfer, std::exchange(latest_[link], size32(notes_))});
}

void Watchers::find(std::uint32_t link, IndexSet& transfers) const {
  for (const std::uint32_t transfer : healthy_->transfers[link]) transfers.insert(transfer);
  for (std::uint32_t note = latest_[link]; note != 0; note = notes_[note].before)
    transfers.insert(notes_[note].transfer);
}

void Watchers::prune(IndexSet& transfers) {
  if (std::exchange(pruned_, false)) kept_ = notes_.size();
  if (notes_.size() < latest_.size() + (4 * kept_)) return;
  for (const Note& note : std::span(notes_).subspan(1)) transfers.insert(note.transfer);
  std::ranges::fill(latest_, 0);
  notes_.resize(1);
  pruned_ = true;
}

}  // namespace lightcone
