// Particles: named channels, a structure of arrays, sorted by brick.
#pragma once

#include <undine/grid/topology.hpp>

#include <deque>
#include <string>

namespace undine::detail {

template <class C> struct Channel {
    std::string name;
    std::vector<Array<C, RealOf<C>>> components;

    /// Three components, from `first` on.
    [[nodiscard]] Vec3<const RealOf<C>*> in(int first = 0) const {
        return {components[first].data(), components[first + 1].data(),
                components[first + 2].data()};
    }
    [[nodiscard]] Vec3<RealOf<C>*> out(int first = 0) {
        return {components[first].data(), components[first + 1].data(),
                components[first + 2].data()};
    }
};

template <class Particles, class Pointer>
UNDINE_HD Vec3<LaneOf<Particles>> load_vector(const Particles& particles,
                                              const Vec3<Pointer>& from) {
    return {particles.load(from[0]), particles.load(from[1]), particles.load(from[2])};
}

template <class Particles, class Real>
UNDINE_HD void store_vector(const Particles& particles, const Vec3<Real*>& to,
                            const Vec3<LaneOf<Particles>>& value) {
    UNDINE_UNROLL
    for (int axis = 0; axis < 3; ++axis) {
        particles.store(to[axis], value[axis]);
    }
}

template <class Real> UNDINE_HD Vector vector_at(const Vec3<Real*>& values, std::size_t i) {
    return {values[0][i], values[1][i], values[2][i]};
}

template <class Real>
UNDINE_HD void set_vector(const Vec3<Real*>& values, std::size_t i, const Vector& value) {
    for (int axis = 0; axis < 3; ++axis) {
        values[axis][i] = static_cast<Real>(value[axis]);
    }
}

struct FindBins {
    BrickIndex index;
    const BrickKey* keys;
    int* brick;

    UNDINE_HD void operator()(std::size_t bin) const { brick[bin] = index.find(keys[bin]); }
};

/// Every particle has the same mass. Channels that a scene does not use do not exist.
template <class C> class ParticleStore {
public:
    ParticleStore() {
        add_channel("position", 3);
        add_channel("velocity", 3);
    }

    /// Starts at zero. Sorting, and whatever walks the lasting state, take it along.
    Channel<C>& add_channel(std::string name, int components) {
        Channel<C>& channel = channels_.emplace_back(Channel<C>{std::move(name), {}});
        for (int k = 0; k < components; ++k) {
            channel.components.emplace_back(count_);
        }
        return channel;
    }

    /// Null if there is no such channel.
    [[nodiscard]] Channel<C>* find(std::string_view name) {
        const auto found = std::ranges::find(channels_, name, &Channel<C>::name);
        return found != channels_.end() ? &*found : nullptr;
    }

    /// Cells from the low corner of the particle's brick, so that precision is the same anywhere.
    [[nodiscard]] Channel<C>& position() { return channels_[0]; }
    [[nodiscard]] const Channel<C>& position() const { return channels_[0]; }
    /// m/s
    [[nodiscard]] Channel<C>& velocity() { return channels_[1]; }
    [[nodiscard]] const Channel<C>& velocity() const { return channels_[1]; }

    [[nodiscard]] std::size_t count() const { return count_; }
    [[nodiscard]] const Groups<BackendOf<C>>& groups() const { return groups_; }
    /// Valid after `locate_bins`.
    [[nodiscard]] Bins bins() const {
        return {groups_.starts.data(), bin_bricks_.data(), groups_.count()};
    }

    /// Adds particles at the end, whose channels and keys are zero. They have yet to be sorted.
    void extend(std::size_t more) {
        count_ += more;
        keys_.resize_keeping(count_);
        for (Channel<C>& channel : channels_) {
            for (auto& component : channel.components) {
                component.resize_keeping(count_);
            }
        }
    }

    [[nodiscard]] const std::deque<Channel<C>>& channels() const { return channels_; }

    /// Room for each particle's brick, which `sort` reads.
    [[nodiscard]] BrickKey* keys() {
        keys_.resize(count_);
        return keys_.data();
    }

    /// Three numbers for each particle that a stage may use until the next sort.
    [[nodiscard]] Vec3<RealOf<C>*> spare_vector() {
        for (auto& component : spare_) {
            component.resize(count_);
        }
        return {spare_[0].data(), spare_[1].data(), spare_[2].data()};
    }

    /// A stable sort by `keys`. Particles whose key is `no_key` are removed.
    void sort(BackendOf<C>& backend, StageName stage) {
        backend.group(stage, keys_.data(), count_, groups_);
        count_ = groups_.order.size();
        // The positions are read next, so they come last.
        for (auto channel = channels_.rbegin(); channel != channels_.rend(); ++channel) {
            for (auto& component : channel->components) {
                spare_[0].resize(count_);
                backend.permute(stage, groups_.order.data(), count_, component.data(),
                                spare_[0].data());
                swap(component, spare_[0]);
            }
        }
    }

    void locate_bins(BackendOf<C>& backend, StageName stage, const BrickIndex& index) {
        bin_bricks_.resize(groups_.count());
        backend.map(stage, groups_.count(),
                    FindBins{index, groups_.keys.data(), bin_bricks_.data()});
    }

    /// Calls `visit(name, buffer)` for all that lasts. A visitor may replace the contents, and a
    /// channel that it leaves empty is then zero.
    template <class Visit> void visit_state(Visit& visit) {
        visit("bins.keys", groups_.keys);
        visit("bins.starts", groups_.starts);
        for (Channel<C>& channel : channels_) {
            for (std::size_t k = 0; k < channel.components.size(); ++k) {
                visit("particles." + channel.name + "." + std::to_string(k), channel.components[k]);
                count_ = position().components[0].size();
                channel.components[k].resize_keeping(count_);
            }
        }
    }

private:
    std::deque<Channel<C>> channels_;
    std::size_t count_ = 0;
    Groups<BackendOf<C>> groups_;
    Array<C, int> bin_bricks_;
    Array<C, BrickKey> keys_;
    std::array<Array<C, RealOf<C>>, 3> spare_;
};

} // namespace undine::detail
