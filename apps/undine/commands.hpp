// The commands, behind plain arguments, so that only main.cpp compiles the command-line parser.
#pragma once

#include <optional>
#include <string>
#include <vector>

namespace undine::app {

struct SceneArguments {
    std::string file{};
    std::vector<std::string> overrides{};
    std::optional<int> frames{};
    std::string precision = "float";
    std::string backend = "auto";
    std::string quality = "final";
};

struct RunArguments {
    SceneArguments scene{};
    std::string cache{};
    int threads = 0;
    bool overwrite = false;
    bool resume = false;
    std::optional<int> restart_from{};
};

struct CheckArguments {
    SceneArguments scene{};
    bool json = false;
};

struct ExportArguments {
    std::string cache{};
    std::string folder{};
    std::string format = "ply";
    std::optional<std::string> frames{};
};

struct ReportArguments {
    std::string cache{};
    std::string html{};
    std::string picture{};
};

void run_command(const RunArguments& arguments);
void check_command(const CheckArguments& arguments);
void schema_command();
void export_command(const ExportArguments& arguments);
void report_command(const ReportArguments& arguments);

} // namespace undine::app
