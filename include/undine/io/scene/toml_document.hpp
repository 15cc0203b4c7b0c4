// Parses TOML text into a document with line numbers.
#pragma once

#include <undine/core/error.hpp>
#include <undine/core/text.hpp>
#include <undine/io/scene/document.hpp>
#include <undine/io/scene/lenient_syntax.hpp>

#include <toml++/toml.h>

namespace undine::detail {

inline SceneError nested_too_deep(const std::string& where) {
    return SceneError({}, text("is nested more than ", max_nesting, " deep"), where);
}

inline Node convert_toml(const toml::node& value, const std::string& file, std::size_t depth) {
    Node node{.where = file + ':' + std::to_string(value.source().begin.line)};
    if (depth > max_nesting) {
        throw nested_too_deep(node.where);
    }
    if (const auto* table = value.as_table()) {
        node.kind = Node::Kind::table;
        for (const auto& [key, member] : *table) {
            node.children.push_back(convert_toml(member, file, depth + 1));
            node.children.back().name = key.str();
        }
    } else if (const auto* list = value.as_array()) {
        node.kind = Node::Kind::list;
        for (const toml::node& element : *list) {
            node.children.push_back(convert_toml(element, file, depth + 1));
        }
    } else if (const auto* string = value.as_string()) {
        node.kind = Node::Kind::string;
        node.string = string->get();
    } else if (const auto* boolean = value.as_boolean()) {
        node.kind = Node::Kind::boolean;
        node.boolean = boolean->get();
    } else if (const auto* integer = value.as_integer()) {
        node.kind = Node::Kind::number;
        node.number = static_cast<double>(integer->get());
    } else if (const auto* real = value.as_floating_point()) {
        node.kind = Node::Kind::number;
        node.number = real->get();
    } else {
        throw SceneError({}, "no key takes a date or a time; put text in quotes", node.where);
    }
    return node;
}

/// toml++ bounds the nesting of brackets but not of dotted keys, and recurses over both. The limit
/// is loose because comments and strings are counted too.
inline void require_bounded_key_depth(std::string_view source, const std::string& file) {
    constexpr int max_dots = 1000;
    std::size_t line = 1;
    int dots = 0;
    for (const char letter : source) {
        line += letter == '\n' ? 1 : 0;
        if (letter == '\n' || letter == ',' || letter == '=') {
            dots = 0;
        } else if (letter == '.' && ++dots > max_dots) {
            throw nested_too_deep(text(file, ':', line));
        }
    }
}

inline Node parse_toml(std::string_view source, const std::string& file) {
    require_bounded_key_depth(source, file);
    try {
        return convert_toml(toml::parse(source), file, 0);
    } catch (const toml::parse_error& error) {
        const std::size_t number = error.source().begin.line;
        // The parser's own limit is higher, and would mislead.
        if (error.description().find("maximum nested value depth") != std::string_view::npos) {
            throw nested_too_deep(text(file, ':', number));
        }
        throw SceneError(
            {}, "not valid TOML: " + syntax_problem(line_of(source, number), error.description()),
            text(file, ':', number));
    }
}

} // namespace undine::detail
