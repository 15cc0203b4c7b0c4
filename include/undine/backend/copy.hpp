// Copies within one backend's memory.
#pragma once

#include <undine/backend/backend.hpp>

namespace undine::detail {

template <class From, class To> struct ConvertItems {
    const From* from;
    To* to;

    UNDINE_HD void operator()(std::size_t i) const { to[i] = static_cast<To>(from[i]); }
};

template <class Real> struct ScaleItems {
    const Real* from;
    Real factor;
    Real* to;

    UNDINE_HD void operator()(std::size_t i) const { to[i] = factor * from[i]; }
};

/// Resizes `to` to `count` elements, and fills it from `from`, converting each element's type.
template <class Backend, class From, class To>
void copy_items(Backend& backend, StageName stage, const From* from, std::size_t count,
                Buffer<To, Backend>& to) {
    to.resize(count);
    backend.map(stage, count, ConvertItems<From, To>{from, to.data()});
}

} // namespace undine::detail
