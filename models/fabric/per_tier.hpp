#pragma once

#include <optional>
#include <vector>

#include "lightcone/settings.hpp"

namespace lightcone {

/// A key that has an entry for each tier, from the bottom. A single value is a list of one.
class PerTier {
 public:
  explicit PerTier(const std::optional<Value>& value) {
    if (value) entries_ = value->one_or_list();
  }

  /// Nothing past the end of the list.
  std::optional<Value> own(std::size_t tier) const {
    return tier < entries_.size() ? std::optional(entries_[tier]) : std::nullopt;
  }

  /// The last entry repeats. Nothing if there is none.
  std::optional<Value> find(std::size_t tier) const { return own(std::min(tier, entries_.size() - 1)); }

  const std::vector<Value>& entries() const { return entries_; }

  std::vector<std::string> texts() const {
    std::vector<std::string> all;
    all.reserve(entries_.size());
    for (const Value& entry : entries_) all.push_back(entry.text());
    return all;
  }

 private:
  std::vector<Value> entries_;
};

/// Of a key that must have at least one entry.
inline PerTier need_per_tier(const Value& value) {
  if (value.is_list() && value.list().empty()) value.refuse("needs at least one entry");
  return PerTier(value);
}

}  // namespace lightcone
