#pragma once

#include <string_view>

#include "results/records.hpp"

namespace lightcone {

/// Gives `header` the facts, columns and causes of `other` that it lacks, and the longer of their bins.
void widen(PointHeader& header, const PointHeader& other);

/// NaN if the point has no such fact.
double fact_of(const PointHeader& header, std::string_view name);

/// Turns a series of means over bins of `from_s` into one over bins of `to_s`. Both end at `end_s`.
std::vector<double> rebinned(std::vector<double> series, double from_s, double to_s, double end_s);

/// The same for all series of a record with these columns.
void rebin(ReplicaRecord& record, const PointHeader& header, double from_s, double to_s);

}  // namespace lightcone
