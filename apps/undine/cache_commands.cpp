// The commands that start from a cache: export and report.
#include "commands.hpp"
#include "progress.hpp"

#include <undine/bake/export.hpp>
#include <undine/bake/picture.hpp>
#include <undine/bake/report.hpp>

#include <charconv>
#include <iostream>

namespace undine::app {
namespace {

/// A wrong path is a mistake on the command line, unlike a cache that is damaged.
void require_cache(const std::filesystem::path& cache) {
    std::error_code error;
    if (!std::filesystem::exists(cache / detail::manifest_name, error) && !error) {
        throw detail::UsageError(fmt::format("{}: is not a cache folder: it has no {}",
                                             cache.string(), detail::manifest_name));
    }
}

/// "A:B", with either end optional, or one frame.
ExportOptions parse_frame_range(std::string_view range) {
    const auto parse = [&](std::string_view digits) -> std::optional<int> {
        if (digits.empty() && !range.empty()) {
            return std::nullopt;
        }
        int frame = 0;
        const auto parsed = std::from_chars(digits.data(), digits.data() + digits.size(), frame);
        if (parsed.ec != std::errc{} || parsed.ptr != digits.data() + digits.size()) {
            throw detail::UsageError(
                fmt::format("--frames: \"{}\" is not a frame or a range such as 10:20", range));
        }
        return frame;
    };
    const auto colon = range.find(':');
    const std::string_view last = colon == std::string_view::npos ? range : range.substr(colon + 1);
    return {.first_frame = parse(range.substr(0, colon)), .last_frame = parse(last)};
}

} // namespace

void export_command(const ExportArguments& arguments) {
    ExportOptions options = parse_frame_range(arguments.frames.value_or(":"));
    require_cache(arguments.cache);
    Progress progress("file");
    options.on_progress = [&](int written, int total) { progress.update(written, total); };
    const auto write = arguments.format == "csv" ? export_csv : export_ply;
    write(arguments.cache, arguments.folder, options);
    progress.finish(fmt::format("Exported to {} in {}.", arguments.folder,
                                duration_text(progress.elapsed_seconds())));
}

void report_command(const ReportArguments& arguments) {
    const std::filesystem::path cache = arguments.cache;
    require_cache(cache);
    const std::filesystem::path html =
        arguments.html.empty() ? cache / "report.html" : std::filesystem::path(arguments.html);
    write_report(cache, html);
    std::cerr << "Wrote " << html.string() << '\n';
    if (!arguments.picture.empty()) {
        write_picture(cache, arguments.picture);
        std::cerr << "Wrote " << arguments.picture << '\n';
    }
}

} // namespace undine::app
