#include "lightcone/text_file.hpp"

#include <fmt/core.h>

#include <cerrno>
#include <cstring>
#include <fstream>
#include <sstream>

#include "lightcone/error.hpp"
#include "lightcone/random.hpp"

namespace lightcone {

std::string read_text_file(const std::filesystem::path& file) {
  const std::ifstream stream(file, std::ios::binary);
  if (!stream) throw InputError(fmt::format("{}: cannot read it: {}", file.string(), std::strerror(errno)));
  if (is_directory(file)) throw InputError(fmt::format("{}: is a folder, not a file", file.string()));
  std::ostringstream text;
  text << stream.rdbuf();
  return std::move(text).str();
}

std::filesystem::path watched_file(const Settings& settings, const std::string& key) {
  std::filesystem::path file = settings.need(key).file();
  const std::string digest = fmt::format("{:016x}", stream_key(0, read_text_file(file)));
  if (const Value known = settings.get(key + "_digest", digest); known.text() != digest) {
    known.refuse(fmt::format("{} has changed since this was written", file.string()));
  }
  return file;
}

}  // namespace lightcone
