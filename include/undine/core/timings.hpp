// Where a backend's launcher adds up the time that each stage takes.
#pragma once

#include <string>
#include <string_view>
#include <vector>

namespace undine {

/// The time that the launches under one stage name have taken.
struct StageTime {
    std::string stage;
    double seconds = 0;
};

namespace detail {

inline void add_time(std::vector<StageTime>& times, std::string_view stage, double seconds) {
    for (StageTime& time : times) {
        if (time.stage == stage) {
            time.seconds += seconds;
            return;
        }
    }
    times.push_back({std::string(stage), seconds});
}

} // namespace detail
} // namespace undine
