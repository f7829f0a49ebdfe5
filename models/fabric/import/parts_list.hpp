#pragma once

#include "lightcone/settings.hpp"
#include "lightcone/text.hpp"

namespace lightcone {

/// A table's rows become the defaults of [media] and [costs].
void read_parts_list(const Source& source, const Settings& scenario);

/// The same for the table that `costs.parts` names, if it names one.
void read_parts_list(const Settings& scenario);

}  // namespace lightcone
