// Parses JSON text into a document with line numbers.
#pragma once

#include <undine/core/error.hpp>
#include <undine/core/text.hpp>
#include <undine/io/scene/document.hpp>
#include <undine/io/scene/lenient_syntax.hpp>
#include <undine/io/shared.hpp>
#include <undine/io/system/c_locale.hpp>

#include <nlohmann/json.hpp>

#include <set>
#include <sstream>

namespace undine::detail {

/// Receives the parser's events. They carry no position, so it is asked of the stream.
class JsonDocumentBuilder {
public:
    JsonDocumentBuilder(std::string_view source, std::string file)
        : source_(source), file_(std::move(file)), stream_(std::string(source)) {}

    Node build() && {
        [[maybe_unused]] const CLocale locale;
        nlohmann::json::sax_parse(stream_, this);
        return std::move(root_);
    }

    bool null() { return add({}); }
    bool boolean(bool value) { return add({.kind = Node::Kind::boolean, .boolean = value}); }
    bool number_integer(std::int64_t value) { return add_number(static_cast<double>(value)); }
    bool number_unsigned(std::uint64_t value) { return add_number(static_cast<double>(value)); }
    bool number_float(double value, const std::string& /*token*/) { return add_number(value); }
    bool string(std::string& value) { return add({.kind = Node::Kind::string, .string = value}); }
    static bool binary(nlohmann::json::binary_t& /*never in text*/) { return false; }
    bool start_object(std::size_t /*size*/) { return open(Node::Kind::table); }
    bool start_array(std::size_t /*size*/) { return open(Node::Kind::list); }
    bool end_object() { return close(); }
    bool end_array() { return close(); }

    bool key(std::string& name) {
        Level& table = levels_.back();
        if (!table.keys.insert(name).second) {
            throw SceneError(shortened(name), "is given twice", where());
        }
        table.key = name;
        table.key_where = where();
        return true;
    }

    bool parse_error(std::size_t /*position*/, const std::string& /*token*/,
                     const nlohmann::json::exception& error) {
        // The library's text is "[its code] parse error at its position: the cause".
        std::string_view cause = error.what();
        cause.remove_prefix(cause.find(' ') + 1);
        if (cause.starts_with("parse error")) {
            cause.remove_prefix(cause.find(':') + 2);
        }
        if (cause.ends_with("'}'; expected string literal") ||
            cause.ends_with("']'; expected '[', '{', or a literal")) {
            cause = "an entry is missing before the bracket; no comma may follow the last one";
        }
        const std::string place = where();
        throw SceneError({}, "not valid JSON: " + syntax_problem(line_of(source_, line_), cause),
                         place);
    }

private:
    struct Level {
        Node node{};
        std::set<std::string> keys{};
        std::string key{};
        std::string key_where{};
    };

    std::string where() {
        const auto consumed =
            static_cast<std::size_t>(stream_.rdbuf()->pubseekoff(0, std::ios::cur, std::ios::in));
        // The last character is left out: after a number it is a look-ahead, perhaps a newline.
        for (; counted_ + 1 < consumed && counted_ < source_.size(); ++counted_) {
            line_ += source_[counted_] == '\n' ? 1 : 0;
        }
        return file_ + ':' + std::to_string(line_);
    }

    bool add_number(double value) { return add({.kind = Node::Kind::number, .number = value}); }

    bool add(Node node) {
        if (node.where.empty()) {
            node.where = where();
        }
        if (levels_.empty()) {
            root_ = std::move(node);
            return true;
        }
        Level& parent = levels_.back();
        if (parent.node.kind == Node::Kind::table) {
            node.name = parent.key;
            node.where = parent.key_where;
        }
        parent.node.children.push_back(std::move(node));
        return true;
    }

    bool open(Node::Kind kind) {
        if (levels_.size() >= max_nesting) {
            throw SceneError({}, text("is nested more than ", max_nesting, " deep"), where());
        }
        levels_.push_back({.node = {.kind = kind, .where = where()}});
        return true;
    }

    bool close() {
        Node node = std::move(levels_.back().node);
        levels_.pop_back();
        return add(std::move(node));
    }

    std::string_view source_;
    std::string file_;
    std::istringstream stream_;
    std::size_t counted_ = 0;
    std::size_t line_ = 1;
    std::vector<Level> levels_;
    Node root_;
};

UNDINE_SHARED_IO Node parse_json(std::string_view source, const std::string& file);

#if defined(UNDINE_DEFINE_SHARED_IO)
// NOLINTNEXTLINE(misc-definitions-in-headers)
UNDINE_SHARED_IO Node parse_json(std::string_view source, const std::string& file) {
    return JsonDocumentBuilder(source, file).build();
}
#endif

/// Parses one line of JSON. The result is not an object if the line is not one, or is nested so
/// deep that a copy could overflow the stack.
inline nlohmann::json parse_json_row(std::string_view line) {
    [[maybe_unused]] const CLocale locale;
    nlohmann::json row = nlohmann::json::parse(line, nullptr, false);
    std::vector<std::pair<const nlohmann::json*, std::size_t>> unvisited{{&row, 1}};
    while (!unvisited.empty()) {
        const auto [value, depth] = unvisited.back();
        unvisited.pop_back();
        if (depth > max_nesting) {
            return {};
        }
        for (const nlohmann::json& member : *value) {
            if (member.is_structured()) {
                unvisited.emplace_back(&member, depth + 1);
            }
        }
    }
    return row;
}

} // namespace undine::detail
