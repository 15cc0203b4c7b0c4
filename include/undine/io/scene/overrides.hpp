// Changes to a document that are given as "key.path=value".
#pragma once

#include <undine/io/scene/spelling.hpp>
#include <undine/io/scene/toml_document.hpp>

#include <charconv>
#include <optional>

namespace undine::detail {

class Override {
public:
    /// Later overrides have a higher `priority`, from 1.
    Override(std::string_view assignment, int priority)
        : where_(text("--set ", assignment)), priority_(priority) {
        const auto equals = assignment.find('=');
        if (equals != std::string_view::npos) {
            path_ = trimmed(assignment.substr(0, equals));
            value_ = trimmed(assignment.substr(equals + 1));
        }
        if (path_.empty() || value_.empty()) {
            fail("must have the form key.path=value");
        }
    }

    void apply(Node& root) const {
        Node* node = &root;
        std::string_view rest = path_;
        for (std::size_t depth = 0; !rest.empty(); ++depth) {
            if (depth == max_nesting) {
                fail(text("is nested more than ", max_nesting, " deep"));
            }
            node = &descend(*node, rest);
            node->priority = priority_;
        }
        Node value = parse_value();
        value.name = node->name;
        claim(value);
        *node = std::move(value);
    }

private:
    /// The rows of a matrix. The decoder knows each key's own length, and its default.
    static constexpr std::size_t longest_fixed_list = 4;

    [[noreturn]] void fail(const std::string& problem) const {
        throw SceneError({}, problem, where_);
    }

    /// A TOML value, or else a word, since shells remove the quotes around one.
    [[nodiscard]] Node parse_value() const {
        if (lower_case(value_) == "null") {
            return {};
        }
        try {
            Node document = parse_toml("value = " + with_syntax_normalised(value_), {});
            if (document.children.size() != 1) {
                fail("must give one value");
            }
            return std::move(document.children.front());
        } catch (const SceneError& error) {
            if (value_.find_first_of("[{\"'\n") != std::string::npos) {
                fail(error.problem());
            }
            return {.kind = Node::Kind::string, .string = value_};
        }
    }

    void claim(Node& node) const {
        node.where = where_;
        node.priority = priority_;
        for (Node& child : node.children) {
            claim(child);
        }
    }

    /// The first step of a path: "a" of "a.b" or "a[1]", and "[1]" of "[1].b".
    static std::string_view first_step(std::string_view path) {
        return path.substr(0, path.find_first_of(".[", 1));
    }

    static void skip(std::string_view& path, std::string_view step) {
        path.remove_prefix(step.size());
        path.remove_prefix(path.starts_with('.') ? 1 : 0);
    }

    static std::optional<std::size_t> index_of(std::string_view step) {
        if (step.starts_with('[') && step.ends_with(']')) {
            step = step.substr(1, step.size() - 2);
        }
        std::size_t index = 0;
        const auto parsed = std::from_chars(step.data(), step.data() + step.size(), index);
        const bool whole = parsed.ec == std::errc{} && parsed.ptr == step.data() + step.size();
        return whole ? std::optional(index) : std::nullopt;
    }

    /// Takes one step off `rest`, and makes the node that it leads to if there is none.
    Node& descend(Node& parent, std::string_view& rest) const {
        const std::string_view step = first_step(rest);
        if (parent.kind == Node::Kind::null) {
            parent.kind = index_of(step) ? Node::Kind::list : Node::Kind::table;
            parent.partial = parent.kind == Node::Kind::list;
            parent.where = where_;
        }
        if (parent.kind == Node::Kind::list) {
            return element(parent, rest);
        }
        if (parent.kind != Node::Kind::table) {
            fail(text(parent.name.empty() ? "the entry" : parent.name,
                      " is a single value, with no \"", step, "\" inside; set it whole"));
        }
        skip(rest, step);
        Node* member = find_member(parent, step);
        return member != nullptr
                   ? *member
                   : parent.children.emplace_back(Node{.where = where_, .name = std::string(step)});
    }

    /// Finds a list's entry by name, or else by index. A name may hold dots, so the longest match
    /// wins.
    Node& element(Node& list, std::string_view& rest) const {
        std::vector<std::string_view> names;
        Node* named = nullptr;
        std::string_view longest;
        for (Node& child : list.children) {
            if (const Node* name = find_member(child, "name"); name != nullptr) {
                names.emplace_back(name->string);
                if (name->string.size() > longest.size() &&
                    (rest == name->string || rest.starts_with(name->string + '.'))) {
                    named = &child;
                    longest = name->string;
                }
            }
        }
        if (named != nullptr) {
            skip(rest, longest);
            return *named;
        }
        const std::string_view step = first_step(rest);
        const auto index = index_of(step);
        if (!index) {
            fail(text(list.name, " has no entry named \"", step, "\"; ",
                      names.empty() ? "give an index from 0" : suggestion(step, names)));
        }
        if (list.partial && *index < longest_fixed_list) {
            list.children.resize(std::max(list.children.size(), *index), {.where = where_});
        }
        if (*index > list.children.size()) {
            fail(text(list.name, " has no entry ", *index,
                      list.partial ? "" : text(": the scene gives ", list.children.size()),
                      "; entries are counted from 0"));
        }
        skip(rest, step);
        return *index < list.children.size() ? list.children[*index]
                                             : list.children.emplace_back(Node{.where = where_});
    }

    std::string where_;
    int priority_;
    std::string path_;
    std::string value_;
};

} // namespace undine::detail
