#pragma once

namespace lightcone {

extern const char* const program_version;
/// That the program was built from, or "unknown" without Git.
extern const char* const program_commit;

}  // namespace lightcone
