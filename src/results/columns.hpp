#pragma once

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <functional>
#include <span>
#include <string_view>

#include "results/records.hpp"

namespace lightcone {

/// What `value_of` gives for each item.
template <class Item, class ValueOf>
auto each(const std::vector<Item>& items, const ValueOf& value_of) {
  std::vector<std::decay_t<std::invoke_result_t<ValueOf, const Item&>>> values;
  values.reserve(items.size());
  for (const Item& item : items) values.push_back(std::invoke(value_of, item));
  return values;
}

/// For a message.
template <class Item>
std::string first_few(const std::vector<Item>& items, std::size_t most) {
  const std::span shown(items.data(), std::min(most, items.size()));
  return fmt::format("{}{}", fmt::join(shown, ", "), items.size() > most ? ", ..." : "");
}

/// Gives `header` the facts, columns and causes of `other` that it lacks, and the longer of their bins.
void widen(PointHeader& header, const PointHeader& other);

/// NaN if the point has no such fact.
double fact_of(const PointHeader& header, std::string_view name);

/// Turns a series of means over bins of `from_s` into one over bins of `to_s`. Both end at `end_s`.
std::vector<double> rebinned(std::vector<double> series, double from_s, double to_s, double end_s);

/// The same for all series of a record with these columns.
void rebin(ReplicaRecord& record, const PointHeader& header, double from_s, double to_s);

}  // namespace lightcone
