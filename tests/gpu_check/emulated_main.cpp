// undine-gpu-check on the emulated GPU.
//
// EMULATED_FAULT="KIND PART" harms each kernel whose mangled name holds PART. KIND is skip, fault,
// crash, hang or, to skip it only in the second run of a case, race. "absent" removes the device.
#include "gpu_check/command.hpp"
#include "support/emulated_gpu.hpp"

#include <undine/bake/run/job.hpp>

#include <unistd.h>

#include <cstdlib>
#include <sstream>

namespace {

using namespace undine;

void inject(const std::string& fault) {
    std::string kind;
    std::string part;
    std::istringstream(fault) >> kind >> part;
    const auto matches = [part](std::string_view program) {
        return program.find(part) != std::string_view::npos;
    };
    emulation::Device& device = emulation::device();
    if (kind == "absent") {
        device.lost = true;
    } else if (kind == "fault") {
        device.faults = matches;
    } else {
        device.allows = [=](std::string_view program) {
            if (!matches(program)) {
                return true;
            }
            if (kind == "crash") {
                std::abort();
            }
            if (kind == "hang") {
                pause();
            }
            return kind == "race" && detail::Launcher<emulation::Runtime>::listener != nullptr;
        };
    }
}

} // namespace

int main(int argc, char** argv) {
    if (const char* fault = std::getenv("EMULATED_FAULT")) {
        inject(fault);
    }
    const detail::Device in_float{EmulatedGpu::describe,
                                  detail::make_simulation<float, EmulatedGpu>};
    const app::Gpu gpu{
        in_float,
        {EmulatedGpu::describe, detail::make_simulation<double, EmulatedGpu>},
        detail::trace_launches<EmulatedGpu>,
        [&](const Scene& scene, const std::filesystem::path& cache, const RunOptions& options) {
            return run_with(detail::make_simulation<float, Cpu>, in_float, scene, cache, options);
        }};
    return app::gpu_check_main(gpu, argc, argv);
}
