// A backend made of block programs, over a runtime that launches them.
#pragma once

#include <undine/backend/backend.hpp>
#include <undine/backend/cuda/host_channel.hpp>
#include <undine/backend/cuda/launcher.hpp>
#include <undine/backend/cuda/loops.hpp>
#include <undine/backend/cuda/transfers.hpp>
#include <undine/backend/device_info.hpp>
#include <undine/backend/totals.hpp>

namespace undine::detail {

struct CountUp {
    std::uint32_t* to;

    UNDINE_HD void operator()(std::size_t i) const { to[i] = static_cast<std::uint32_t>(i); }
};

/// Sorted keys, followed by an endless run of `no_key`.
struct SortedKeys {
    const BrickKey* keys;
    std::size_t count;

    [[nodiscard]] UNDINE_HD BrickKey at(std::size_t i) const {
        return i < count ? keys[i] : no_key;
    }
    [[nodiscard]] UNDINE_HD bool starts_run(std::size_t i) const {
        return i == 0 || at(i) != at(i - 1);
    }
};

/// Marks the first item of each run of equal keys.
struct FlagRuns {
    SortedKeys sorted;
    std::uint32_t* flags;

    UNDINE_HD void operator()(std::size_t i) const { flags[i] = sorted.starts_run(i) ? 1 : 0; }
};

/// Stores each run's key and start, given the exclusive scan of the flags in `run_of`.
struct RecordRuns {
    SortedKeys sorted;
    const std::uint32_t* run_of;
    BrickKey* keys;
    std::uint32_t* starts;

    UNDINE_HD void operator()(std::size_t i) const {
        if (sorted.starts_run(i)) {
            starts[run_of[i]] = static_cast<std::uint32_t>(i);
            if (sorted.at(i) != no_key) {
                keys[run_of[i]] = sorted.at(i);
            }
        }
    }
};

template <class Real> struct Permute {
    const std::uint32_t* order;
    const Real* from;
    Real* to;

    UNDINE_HD void operator()(std::size_t i) const { to[i] = from[order[i]]; }
};

/// A `Runtime` has the members of `CudaRuntime`. The backend works in the queue that is current
/// when it is made, and the buffers that it is given must belong to that queue; see `QueueScope`.
template <class Runtime>
class GpuBackend : public DeviceMemory<Runtime>, public Totals<DeviceMemory<Runtime>> {
public:
    static constexpr MemorySpace memory_space = MemorySpace::device;
    using Queue = DeviceQueue<Runtime>;
    using HostChannel = DeviceHostChannel<Runtime>;

    /// Describes the calling thread's current device. Throws a `BackendError` if there is none.
    static DeviceInfo describe() {
        using Calls = RuntimeCalls<Runtime>;
        const int device = Calls::current_device();
        DeviceInfo info;
        Calls::check(Calls::shielded_on(device, [&] { return Runtime::describe(&info, device); }),
                     "asking about the device");
        return info;
    }

    static void trace(LaunchListener* listener) { Launcher<Runtime>::listener = listener; }

    [[nodiscard]] const std::shared_ptr<Queue>& queue() const { return launcher_.queue(); }

    template <class Kernel> void map(StageName stage, std::size_t count, const Kernel& kernel) {
        launch(stage, (count + block_threads - 1) / block_threads,
               MapProgram<Kernel>{count, kernel});
    }

    template <class Real, int N, class Kernel>
    void for_cells(StageName stage, const Bricks<N>& bricks, const Kernel& kernel) {
        launch(stage, bricks.count, CellsProgram<Real, N, Kernel>{bricks, kernel});
    }

    template <class Real, int N, class Kernel>
    void sum_cells(StageName stage, const Bricks<N>& bricks, double* sums, const Kernel& kernel) {
        constexpr std::size_t terms =
            std::tuple_size_v<std::invoke_result_t<Kernel, GpuSite<Real, N>>>;
        const std::size_t count = bricks.count;
        partial_sums_.resize(terms * count);
        launch(stage, count,
               BrickSumsProgram<Real, N, terms, Kernel>{bricks, partial_sums_.data(), kernel});
        launch(stage, terms, FinishSumsProgram{partial_sums_.data(), count, sums});
    }

    template <class Real, class Kernel>
    void for_particles(StageName stage, const Bins& bins, const Kernel& kernel) {
        launch(stage, bins.count, ParticlesProgram<Real, Kernel>{bins, kernel});
    }

    template <class Real, std::size_t Terms, class Kernel>
    void max_per_bin(StageName stage, const Bins& bins, std::array<Real, Terms>* maxima,
                     const Kernel& kernel) {
        launch(stage, bins.count, BinMaximaProgram<Real, Terms, Kernel>{bins, maxima, kernel});
    }

    template <class Real, int N, std::size_t Pairs, class Kernel>
    void gather(StageName stage, const Bricks<N>& bricks, const Bins& bins,
                const std::array<FieldPair<Real>, Pairs>& fields, const Kernel& kernel) {
        launch(stage, bins.count,
               GatherProgram<Real, N, Pairs, Kernel>{bricks, bins, fields, kernel});
    }

    template <class Real, int N, std::size_t Channels, class Kernel>
    void scatter(StageName stage, const Bricks<N>& bricks, const Bins& bins,
                 const std::array<ScatterTarget<Real>, Channels>& targets, const Kernel& kernel) {
        for (int colour = 0; colour < colour_count; ++colour) {
            const auto occurs = [&](int axis) {
                return cube_coordinates(colour, 3)[axis] < 2 || bricks.period[axis] % 2 == 1;
            };
            if (occurs(0) && occurs(1) && occurs(2)) {
                launch(stage, bins.count,
                       ScatterProgram<Real, N, Channels, Kernel>{bricks, bins, colour, targets,
                                                                 kernel});
            }
        }
    }

    std::uint64_t exclusive_scan(StageName stage, std::uint32_t* counts, std::size_t size) {
        launcher_.begin_stage(stage);
        return size > 0 ? launcher_.exclusive_scan(counts, size) : 0;
    }

    template <class Backend>
    void group(StageName stage, const BrickKey* keys, std::size_t count, Groups<Backend>& groups) {
        sorted_keys_.resize(count);
        places_.resize(count + 1);
        groups.order.resize(count);
        map(stage, count, CountUp{places_.data()});
        if (count > 0) {
            launcher_.sort_pairs(keys, sorted_keys_.data(), places_.data(), groups.order.data(),
                                 count);
        }

        // The last run is always that of `no_key`, and its start is the end of all that is kept.
        const SortedKeys sorted{sorted_keys_.data(), count};
        map(stage, count + 1, FlagRuns{sorted, places_.data()});
        const std::size_t runs = exclusive_scan(stage, places_.data(), count + 1);
        groups.keys.resize(runs - 1);
        groups.starts.resize(runs);
        map(stage, count + 1,
            RecordRuns{sorted, places_.data(), groups.keys.data(), groups.starts.data()});
        groups.order.resize(groups.starts.read(runs - 1));
    }

    template <class Real>
    void permute(StageName stage, const std::uint32_t* order, std::size_t count, const Real* from,
                 Real* to) {
        map(stage, count, Permute<Real>{order, from, to});
    }

    std::vector<StageTime> take_times() { return launcher_.take_times(); }

private:
    template <class Program>
    void launch(StageName stage, std::size_t blocks, const Program& program) {
        launcher_.begin_stage(stage);
        if (blocks > 0) {
            launcher_.launch(blocks, program);
        }
    }

    Launcher<Runtime> launcher_;
    Buffer<double, DeviceMemory<Runtime>> partial_sums_;
    Buffer<BrickKey, DeviceMemory<Runtime>> sorted_keys_;
    Buffer<std::uint32_t, DeviceMemory<Runtime>> places_;
};

template <class Backend> void trace_launches(LaunchListener* listener) { Backend::trace(listener); }

} // namespace undine::detail
