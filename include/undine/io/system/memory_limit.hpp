// The most memory that this process can have, and what it has now.
#pragma once

#include <undine/io/system/control_groups.hpp>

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
    limit.lower_to(ControlGroups{}.memory_limit(), "this container or job is limited to");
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
