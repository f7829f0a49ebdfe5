#pragma once

#include "lightcone/text.hpp"
#include "workload/transformer.hpp"

namespace lightcone {

/// From a config.json. Of a model with several kinds of input, it takes the part for text.
Transformer read_hugging_face(const Source& source);

}  // namespace lightcone
