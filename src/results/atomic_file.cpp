#include "results/atomic_file.hpp"

#include <fcntl.h>
#include <fmt/core.h>
#include <unistd.h>

#include <fstream>
#include <random>
#include <system_error>

#include "lightcone/error.hpp"

namespace lightcone {
namespace {

[[noreturn]] void fail(const std::filesystem::path& path, int error) {
  throw std::system_error(error, std::generic_category(), path.string() + ": cannot write it");
}

}  // namespace

AtomicFile::AtomicFile(std::filesystem::path path)
    : path_(std::move(path)),
      draft_(path_.parent_path() / fmt::format(".{}.{:08x}.draft", path_.filename().string(), std::random_device()())) {
}

AtomicFile::~AtomicFile() {
  std::error_code ignored;
  std::filesystem::remove(draft_, ignored);
}

void AtomicFile::publish() {
  const int descriptor = open(draft_.c_str(), O_WRONLY);
  if (descriptor < 0) fail(path_, errno);
  const int error = fsync(descriptor) == 0 ? 0 : errno;
  close(descriptor);
  if (error != 0) fail(path_, error);
  std::filesystem::rename(draft_, path_);
}

void make_output_folder(const std::filesystem::path& path) {
  std::error_code error;
  std::filesystem::create_directories(path, error);
  if (error) throw InputError(fmt::format("{}: cannot make it an output folder: {}", path.string(), error.message()));
}

void publish_text(const std::filesystem::path& path, std::string_view text) {
  AtomicFile file(path);
  std::ofstream stream(file.draft(), std::ios::binary);
  stream << text;
  stream.close();
  if (!stream) fail(path, errno);
  file.publish();
}

}  // namespace lightcone
