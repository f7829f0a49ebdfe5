// Keeps blocks of bytes in a nameless file in memory, which the ranks of a host have open. MPI's shared windows will
// not do, since all ranks must make one together, and each rank builds its designs when it needs them.

#include "lightcone/host_memory.hpp"

#include <fcntl.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <unistd.h>

#include <algorithm>
#include <cerrno>
#include <map>
#include <mutex>
#include <new>
#include <optional>
#include <utility>

namespace lightcone {
namespace {

/// Blocks are never dropped, so a long sweep stops adding to them at this size for each rank.
constexpr off_t room_for_a_rank = 256 << 20;
/// One call writes at most this much.
constexpr std::size_t largest_block = 0x7fff'f000;

/// Excludes the other ranks from whatever a `number` stands for. The system frees the lock of a rank that dies.
class RankLock {
 public:
  RankLock(int file, off_t number) : file_(file), number_(number) { set(F_WRLCK); }
  RankLock(const RankLock&) = delete;
  RankLock& operator=(const RankLock&) = delete;
  ~RankLock() { set(F_UNLCK); }

 private:
  void set(short type) const {
    struct flock range{.l_type = type, .l_whence = SEEK_SET, .l_start = number_, .l_len = 1, .l_pid = 0};
    while (fcntl(file_, F_SETLKW, &range) != 0 && errno == EINTR) {
    }
  }

  int file_;
  off_t number_;
};

/// The file is a sequence of records. Each starts on a new page with a `Header`, after which come the block's bytes.
class Store {
 public:
  void use(int file, int ranks) {
    close(std::exchange(file_, file));
    ranks_ = ranks;
    records_.clear();
    end_ = 0;
  }

  HostBlock share(std::uint64_t key, const std::function<std::vector<std::byte>()>& build) {
    {
      const std::scoped_lock threads(mutex_);
      const RankLock building(file_, static_cast<off_t>(1 + (key >> 2)));
      if (!find(key)) {
        std::vector<std::byte> bytes = build_or_note_failure(key, build);
        if (!append(key, bytes)) return private_block(std::move(bytes));
      }
      if (const Record record = find(key).value(); record.size > 0) return map(record);
    }
    return private_block(build());
  }

 private:
  /// A record of no bytes tells the other ranks to build their own, and not to wait for each other.
  struct alignas(std::max_align_t) Header {
    std::uint64_t key;
    std::size_t size;
  };

  struct Record {
    off_t start;
    std::size_t size;
  };

  /// Whoever reads or writes the list of records holds the lock of this number.
  static constexpr off_t list_lock = 0;

  std::vector<std::byte> build_or_note_failure(std::uint64_t key,
                                               const std::function<std::vector<std::byte>()>& build) {
    try {
      return build();
    } catch (...) {
      append(key, {});
      throw;
    }
  }

  void read_new_records() {
    const auto page = static_cast<std::size_t>(sysconf(_SC_PAGESIZE));
    for (Header header{}; pread(file_, &header, sizeof header, end_) == sizeof header;) {
      records_[header.key] = {end_, header.size};
      end_ += static_cast<off_t>((sizeof header + header.size + page - 1) / page * page);
    }
  }

  std::optional<Record> find(std::uint64_t key) {
    const RankLock listing(file_, list_lock);
    read_new_records();
    const auto found = records_.find(key);
    return found == records_.end() ? std::nullopt : std::optional(found->second);
  }

  /// Returns false if there is no room for the bytes.
  bool append(std::uint64_t key, std::span<const std::byte> bytes) {
    const RankLock listing(file_, list_lock);
    read_new_records();
    if (write_record(key, bytes)) return true;
    write_record(key, {});
    return false;
  }

  bool write_record(std::uint64_t key, std::span<const std::byte> bytes) const {
    const Header header{key, bytes.size()};
    const off_t first = end_ + off_t{sizeof header};
    rlimit largest_file{};
    getrlimit(RLIMIT_FSIZE, &largest_file);
    if (first + bytes.size() > std::min<rlim_t>(largest_file.rlim_cur, ranks_ * room_for_a_rank)) return false;
    if (bytes.size() > largest_block || posix_fallocate(file_, end_, first + std::ssize(bytes) - end_) != 0)
      return false;
    if (pwrite(file_, bytes.data(), bytes.size(), first) != std::ssize(bytes) ||
        pwrite(file_, &header, sizeof header, end_) != sizeof header) {
      throw std::bad_alloc();
    }
    return true;
  }

  HostBlock map(const Record& record) const {
    const std::size_t length = sizeof(Header) + record.size;
    void* const start = mmap(nullptr, length, PROT_READ, MAP_SHARED, file_, record.start);
    if (start == MAP_FAILED) throw std::bad_alloc();
    return {std::shared_ptr<void>(start, [length](void* mapped) { munmap(mapped, length); }),
            {static_cast<const std::byte*>(start) + sizeof(Header), record.size}};
  }

  std::mutex mutex_;
  int file_ = memfd_create("lightcone", MFD_CLOEXEC);
  int ranks_ = 1;
  std::map<std::uint64_t, Record> records_;
  off_t end_ = 0;  // of the records that this rank has seen
};

Store& store() {
  static Store only;
  return only;
}

}  // namespace

HostBlock private_block(std::vector<std::byte> bytes) {
  const auto owner = std::make_shared<const std::vector<std::byte>>(std::move(bytes));
  return {owner, *owner};
}

HostBlock share_on_host(std::uint64_t key, const std::function<std::vector<std::byte>()>& build) {
  return store().share(key, build);
}

void keep_host_blocks_in(int file, int ranks) { store().use(file, ranks); }

}  // namespace lightcone
