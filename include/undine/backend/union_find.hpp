// A lock-free union-find over an array of parents. The lower index always becomes the root, so the
// roots do not depend on the order of threads.
#pragma once

#include <undine/backend/atomics.hpp>
#include <undine/core/lanes.hpp>

namespace undine::detail {

/// Finds a cell's root, and shortens the path to it on the way.
UNDINE_HD inline int root_of(int* parent, int cell) {
    for (int above = atomic_load(parent + cell); above != cell;) {
        const int next = atomic_load(parent + above);
        // Parents only decrease, so a late shortcut cannot undo an earlier, better one.
        if (next != above) {
            atomic_replace(parent + cell, above, next);
        }
        cell = above;
        above = next;
    }
    return cell;
}

UNDINE_HD inline void unite(int* parent, int a, int b) {
    do {
        a = root_of(parent, a);
        b = root_of(parent, b);
    } while (a != b && !atomic_replace(parent + max(a, b), max(a, b), min(a, b)));
}

} // namespace undine::detail
