#pragma once

#include <memory_resource>
#include <unordered_map>
#include <vector>

#include "fabric/route.hpp"

namespace lightcone {

/// Many routes may share few links, so equal ranges add up as they come.
class SpanSum {
 public:
  explicit SpanSum(std::size_t expected) : places_(2 * std::min<std::size_t>(expected, 1 << 20), &memory_) {}

  void add(IdRange<LinkId> links, double share) {
    const auto [place, is_new] =
        places_.try_emplace((std::uint64_t{links.count} << 32) | links.first.index, spans_.size());
    if (is_new) spans_.push_back({links, 0});
    spans_[place->second].share += share;
  }

  void add(const Route& route, double weight) {
    for (const auto& [links, share] : route.spans) add(links, share * weight);
  }

  /// In no order, and they may overlap.
  const std::vector<LinkSpan>& spans() const { return spans_; }

 private:
  std::pmr::monotonic_buffer_resource memory_;
  std::pmr::unordered_map<std::uint64_t, std::size_t> places_;
  std::vector<LinkSpan> spans_;
};

}  // namespace lightcone
