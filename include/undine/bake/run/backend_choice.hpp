// Which backend a bake runs on.
#pragma once

#include <undine/bake/check.hpp>
#include <undine/bake/run/self_test.hpp>

#include <functional>

namespace undine {

namespace detail {

using SimulationFactory = std::function<std::unique_ptr<AnySimulation>(const Scene&, const Start&)>;

template <class Backend> SimulationFactory factory_for(Precision precision) {
    return precision == Precision::float64 ? make_simulation<double, Backend>
                                           : make_simulation<float, Backend>;
}

/// A GPU backend. Both functions throw a `BackendError` if there is no device.
struct Device {
    std::function<DeviceInfo()> describe;
    SimulationFactory factory;
};

inline Device cuda_device([[maybe_unused]] Precision precision) {
#if defined(UNDINE_WITH_CUDA)
    return {describe_device<Cuda>, factory_for<Cuda>(precision)};
#else
    const auto absent = []() -> DeviceInfo {
        throw BackendError(
            "this build of Undine has no CUDA backend (it needs nvcc and -DUNDINE_CUDA=ON)");
    };
    return {absent, {}};
#endif
}

/// Returns why a bake does not fit on the device, or an empty string if it fits.
inline std::string device_memory_shortage(const DeviceInfo& device, double bytes) {
    return bytes <= device.free_bytes
               ? ""
               : text("the scene needs about ", bytes_text(bytes), " of the GPU's memory, and ",
                      bytes_text(device.free_bytes), " are free");
}

/// Runs the self-test. Returns why the device failed it, or an empty string if it passed.
inline std::string self_test_failure(const Device& device, const SimulationFactory& cpu,
                                     Precision precision) {
    const Scene scene = self_test_scene();
    try {
        const Disagreement apart =
            compare_simulations(*cpu(scene, {}), *device.factory(scene, {}), scene.time.frames);
        return apart.within_tolerance(precision == Precision::float32)
                   ? ""
                   : text("the GPU differs from it on a test scene, by up to ", apart.cells,
                          " cells and ", apart.speed, " m/s");
    } catch (const Error& error) {
        return text("the GPU failed a test scene: ", error.what());
    }
}

struct ChosenBackend {
    SimulationFactory factory{};
    bool on_device = false;
    std::vector<Event> events{};
};

inline ChosenBackend choose_backend(const Scene& scene, BackendChoice choice, Precision precision,
                                    const SimulationFactory& cpu, const Device& device) {
    if (choice == BackendChoice::cpu) {
        return {cpu};
    }
    const auto shortage_on = [&](const DeviceInfo& info) {
        return device_memory_shortage(info, estimate_bake(scene, precision).on_gpu.device_bytes);
    };
    if (choice == BackendChoice::cuda) {
        if (const std::string shortage = shortage_on(device.describe()); !shortage.empty()) {
            throw SceneError(resolution_key(scene), shortage);
        }
        return {device.factory, true};
    }
    std::string objection;
    try {
        const DeviceInfo info = device.describe();
        validate_for_device(scene.numerics);
        objection = shortage_on(info);
        objection = objection.empty() ? self_test_failure(device, cpu, precision) : objection;
        if (objection.empty()) {
            return {device.factory,
                    true,
                    {{"backend_cuda",
                      text("using the GPU (", info.name,
                           "), which agrees with the CPU on a test scene"),
                      Severity::note}}};
        }
    } catch (const Error& error) {
        objection = error.what();
    }

    return {cpu, false, {{"backend_cpu", "using the CPU, because " + objection, Severity::note}}};
}

} // namespace detail
} // namespace undine
