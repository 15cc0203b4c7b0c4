// The most memory that this process can have, and what it has now.
#pragma once

#include <algorithm>
#include <filesystem>
#include <fstream>
#include <limits>
#include <string>

#if __has_include(<sys/resource.h>)
#include <sys/resource.h>
#include <unistd.h>
#endif

namespace undine::detail {

struct MemoryLimit {
    double bytes = std::numeric_limits<double>::infinity();
    std::string source{}; ///< What sets it, in words that can start a clause.

    void lower_to(double limit, const char* why) {
        if (limit > 0 && limit < bytes) {
            bytes = limit;
            source = why;
        }
    }
};

/// `groups` has the form of /proc/self/cgroup, and `root` that of /sys/fs/cgroup. A group is also
/// bound by each group above it.
inline void apply_control_groups(MemoryLimit& limit, const std::filesystem::path& groups,
                                 const std::filesystem::path& root) {
    std::ifstream lines(groups);
    for (std::string line; std::getline(lines, line);) {
        const bool unified = line.starts_with("0::");
        if (!unified && line.find(":memory:") == std::string::npos) {
            continue;
        }
        const std::filesystem::path own = line.substr(line.find(':', line.find(':') + 1) + 1);
        for (auto group = own.relative_path();; group = group.parent_path()) {
            std::ifstream file(unified ? root / group / "memory.max"
                                       : root / "memory" / group / "memory.limit_in_bytes");
            // A group with no limit says "max", which is not a number.
            if (double bytes = 0; file >> bytes) {
                limit.lower_to(bytes, "this container or job is limited to");
            }
            if (group.empty()) {
                break;
            }
        }
    }
}

/// What other programs happen to use now is not subtracted, so the answer does not come and go.
inline MemoryLimit memory_limit() {
    MemoryLimit limit;
#if __has_include(<sys/resource.h>)
    limit.lower_to(static_cast<double>(sysconf(_SC_PHYS_PAGES)) *
                       static_cast<double>(sysconf(_SC_PAGESIZE)),
                   "this machine has");
    for (const auto resource : {RLIMIT_AS, RLIMIT_DATA}) {
        if (rlimit value{}; getrlimit(resource, &value) == 0 && value.rlim_cur != RLIM_INFINITY) {
            limit.lower_to(static_cast<double>(value.rlim_cur), "ulimit allows this process");
        }
    }
#endif
    apply_control_groups(limit, "/proc/self/cgroup", "/sys/fs/cgroup");
    return limit;
}

/// Bytes of this process that are in memory now; 0 where the system does not say.
inline double resident_bytes() {
#if __has_include(<sys/resource.h>)
    double mapped_pages = 0;
    double resident_pages = 0;
    std::ifstream("/proc/self/statm") >> mapped_pages >> resident_pages;
    return resident_pages * static_cast<double>(sysconf(_SC_PAGESIZE));
#else
    return 0;
#endif
}

} // namespace undine::detail
