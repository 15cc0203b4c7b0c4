// The fields that a cell kernel reads at its neighbours.
//
// Such a kernel declares them with a member like
//
//   auto halo() const { return std::tie(aperture, level_set); }
//
// whose entries are pointers, arrays or tuples of them, or views that have a `halo` of their own.
// Those fields must be up to date beyond a brick's edge before the launch. Unless NDEBUG is
// defined, the CPU backend throws a `UsageError` if a kernel reads any other field at a neighbour.
#pragma once

#include <undine/core/error.hpp>

#include <algorithm>
#include <array>
#include <string>
#include <string_view>
#include <tuple>
#include <typeinfo>

namespace undine::detail {

class Halo {
public:
    template <class Kernel>
    Halo(std::string_view stage, const Kernel& kernel) : stage_(stage), kernel_(&typeid(Kernel)) {
        if constexpr (requires { kernel.halo(); }) {
            add(kernel);
        }
    }

    void require(const void* field) const {
        for (std::size_t k = 0; k < count_; ++k) {
            if (fields_[k] == field) {
                return;
            }
        }
        throw UsageError("in the stage " + std::string(stage_) + ", the kernel " + kernel_->name() +
                         " reads a field at a neighbour, but its halo() does not list that field");
    }

private:
    template <class Entry> void add(const Entry& entry) {
        if constexpr (std::is_pointer_v<Entry>) {
            if (entry != nullptr) {
                fields_.at(count_++) = entry;
            }
        } else if constexpr (requires { entry.halo(); }) {
            add(entry.halo());
        } else {
            std::apply([this](const auto&... parts) { (this->add(parts), ...); }, entry);
        }
    }

    std::string_view stage_;
    const std::type_info* kernel_;
    std::array<const void*, 64> fields_{};
    std::size_t count_ = 0;
};

} // namespace undine::detail
