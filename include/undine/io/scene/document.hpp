// A parsed file of any syntax, in which each value remembers where it was written.
#pragma once

#include <undine/io/files/limits.hpp>

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

namespace undine::detail {

struct Node {
    enum class Kind : std::uint8_t { null, boolean, number, string, list, table };

    Kind kind = Kind::null;
    std::string where{}; ///< "file:line", or the override that gave the value.
    std::string name{};  ///< Its key, if it is a member of a table.
    bool boolean = false;
    double number = 0;
    std::string string{};
    std::vector<Node> children{};
    /// 0 in the file, and n once the nth override has touched the value or anything inside it.
    int priority = 0;
    /// A list that the file does not have, of which overrides gave some entries. The rest are null.
    bool partial = false;
};

/// Null if `table` has no such member.
template <class MaybeConstNode>
MaybeConstNode* find_member(MaybeConstNode& table, std::string_view name) {
    const auto found = std::ranges::find(table.children, name, &Node::name);
    return found == table.children.end() ? nullptr : &*found;
}

} // namespace undine::detail
