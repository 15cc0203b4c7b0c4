// A bake as one HTML page.
#include <undine/bake/report.hpp>

#include "data.hpp"
#include "output_file.hpp"
#include "page.hpp"

#include <undine/io/files/atomic_file.hpp>

#include <filesystem>
#include <string>

namespace undine {
namespace detail::reporting {
namespace {

/// JSON in which no name from a scene can end the script element that holds it.
std::string script_safe_json(const Json& data) {
    std::string escaped;
    for (const char letter : data.dump(-1, ' ', false, Json::error_handler_t::replace)) {
        if (letter == '<') {
            escaped += "\\u003c";
        } else {
            escaped += letter;
        }
    }
    return escaped;
}

std::string folder_name(const std::filesystem::path& folder) {
    std::error_code unknown;
    return (std::filesystem::absolute(folder, unknown) / "")
        .lexically_normal()
        .parent_path()
        .filename()
        .string();
}

} // namespace
} // namespace detail::reporting

void write_report(const std::filesystem::path& cache, const std::filesystem::path& html) {
    using namespace detail::reporting;
    const CacheReader reader(cache);
    detail::require_safe_output_path(cache, html, detail::html_output);
    std::string data;
    try {
        data = script_safe_json(bake_json(reader, folder_name(cache)));
    } catch (const Json::type_error&) {
        throw detail::damaged(cache / detail::stats_name, "a figure has the wrong type");
    }
    constexpr std::string_view data_tag = R"(<script id="bake" type="application/json">)";
    std::string page(page_template());
    page.insert(page.find(data_tag) + data_tag.size(), data);
    detail::write_file_atomically(html, page);
}

} // namespace undine
