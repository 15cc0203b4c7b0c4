// Tells when a bake has outgrown its memory, while it can still stop in good order.
#pragma once

#include <undine/bake/check.hpp>

namespace undine::detail {

class MemoryWatch {
public:
    /// `estimate` is the number of bytes that the bake was predicted to need.
    MemoryWatch(const Scene& scene, MemoryLimit system, double estimate)
        : limit_(std::move(system)),
          // At the system's limit the process is killed, so the watch keeps some way below it.
          most_(std::max(0.9 * limit_.bytes, (estimate + limit_.bytes) / 2)) {
        if (const auto& budget = scene.bake.memory_budget; budget && 1e6 * *budget < most_) {
            most_ = 1e6 * *budget;
            limit_ = {most_, "bake.memory_budget is"};
        }
    }

    /// Records the memory in use. Once the limit has been exceeded, the result stays true.
    bool exceeded(double used_bytes) {
        peak_ = std::max(peak_, used_bytes);
        return exceeded();
    }
    [[nodiscard]] bool exceeded() const { return peak_ > most_; }

    [[nodiscard]] std::string complaint() const {
        return fmt::format("it has grown to {} of memory, and {} {}", bytes_text(peak_),
                           limit_.source, bytes_text(limit_.bytes));
    }

private:
    MemoryLimit limit_;
    double most_;
    double peak_ = 0;
};

} // namespace undine::detail
