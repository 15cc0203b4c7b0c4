// The Linux control groups that hold this process, through which containers and batch systems limit
// its memory and its share of the processors.
#pragma once

#include <algorithm>
#include <cmath>
#include <filesystem>
#include <fstream>
#include <limits>
#include <string>
#include <vector>

namespace undine::detail {

struct ControlGroups {
    std::filesystem::path list = "/proc/self/cgroup";
    std::filesystem::path root = "/sys/fs/cgroup";

    /// The folders of this process's groups for one controller, in either version of the hierarchy,
    /// and of all groups above them, whose limits bind it too.
    [[nodiscard]] std::vector<std::filesystem::path> folders(const std::string& controller) const {
        std::vector<std::filesystem::path> found;
        std::ifstream lines(list);
        // A line is "ID:CONTROLLER,CONTROLLER:GROUP", and version 2 names no controller.
        for (std::string line; std::getline(lines, line);) {
            const std::size_t first = line.find(':') + 1;
            const std::size_t end = line.find(':', first);
            const std::string names = line.substr(first, end - first);
            if (!names.empty() &&
                (',' + names + ',').find(',' + controller + ',') == std::string::npos) {
                continue;
            }
            auto group = std::filesystem::path(line.substr(end + 1)).relative_path();
            for (; !group.empty(); group = group.parent_path()) {
                found.push_back(root / names / group);
            }
            found.push_back(root / names);
        }
        return found;
    }

    /// Bytes; infinite if there is no limit.
    [[nodiscard]] double memory_limit() const {
        double least = unlimited;
        for (const std::filesystem::path& folder : folders("memory")) {
            least = std::min({least, limit_in(folder / "memory.max"),
                              limit_in(folder / "memory.limit_in_bytes")});
        }
        return least;
    }

    /// Seconds of processor time in each second; infinite if there is no limit.
    [[nodiscard]] double cpu_quota() const {
        double least = unlimited;
        for (const std::filesystem::path& folder : folders("cpu")) {
            if (double quota = 0, period = 0;
                (std::ifstream(folder / "cpu.max") >> quota >> period ||
                 (std::ifstream(folder / "cpu.cfs_quota_us") >> quota &&
                  std::ifstream(folder / "cpu.cfs_period_us") >> period)) &&
                quota > 0 && period > 0) {
                least = std::min(least, quota / period);
            }
        }
        return least;
    }

private:
    static constexpr double unlimited = std::numeric_limits<double>::infinity();

    /// A group with no limit says "max", which is not a number.
    static double limit_in(const std::filesystem::path& file) {
        double limit = 0;
        return std::ifstream(file) >> limit && limit > 0 ? limit : unlimited;
    }
};

} // namespace undine::detail
