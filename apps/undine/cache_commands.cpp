// The command that draws a cache: report.
#include "commands.hpp"

#include "../report/output_file.hpp"

#include <undine/bake/picture.hpp>
#include <undine/bake/report.hpp>
#include <undine/bake/threads.hpp>
#include <undine/io/cache/layout.hpp>

#include <fmt/format.h>

#include <iostream>

namespace undine::app {

int thread_count(int given) { return given > 0 ? given : detail::default_thread_count(); }

void require_cache(const std::string& cache) {
    std::error_code error;
    if (!std::filesystem::exists(std::filesystem::path(cache) / detail::manifest_name, error) &&
        !error) {
        throw UsageError(
            fmt::format("{}: is not a cache folder: it has no {}", cache, detail::manifest_name));
    }
}

void report_command(const ReportArguments& arguments) {
    const std::filesystem::path cache = arguments.cache;
    require_cache(arguments.cache);
    const std::filesystem::path html =
        arguments.html.empty() ? cache / "report.html" : std::filesystem::path(arguments.html);
    if (!arguments.picture.empty()) {
        if (std::filesystem::weakly_canonical(std::filesystem::absolute(html)) ==
            std::filesystem::weakly_canonical(std::filesystem::absolute(arguments.picture))) {
            throw UsageError(arguments.picture + ": cannot be both the page and the picture");
        }
        detail::require_safe_output_path(cache, arguments.picture, detail::png_output);
    }
    detail::ThreadTeam team(thread_count(0));
    team.execute([&] { write_report(cache, html); });
    std::cerr << "Wrote " << html.string() << '\n';
    if (!arguments.picture.empty()) {
        team.execute([&] { write_picture(cache, arguments.picture); });
        std::cerr << "Wrote " << arguments.picture << '\n';
    }
}

} // namespace undine::app
