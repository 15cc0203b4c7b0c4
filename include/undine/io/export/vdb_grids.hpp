// What a .vdb file is to hold, in plain arrays for the OpenVDB module.
#pragma once

#include <undine/surface/openvdb_module.hpp>

#include <string>

namespace undine::detail {

/// In every grid, z varies fastest among a block's voxels.
struct VdbGrids {
    struct Voxel {
        Int3 at{};
        float distance = 0; ///< m
        Vec3<float> velocity{};
    };

    struct PointBlock {
        Int3 key{};
        std::array<std::uint32_t, 512> ends{}; ///< The count of its points up to each voxel's last.
    };

    struct PointAttribute {
        enum class Type : std::uint8_t { vector, real, whole, id };

        std::string name;
        Type type;
        std::vector<double> values; ///< In the order of the blocks.
    };

    Vector origin{}; ///< The centre of voxel (0, 0, 0).
    double voxel_size = 1;
    float band = 0; ///< m. Above 0, there is a level set.
    bool has_velocity = false;
    std::vector<Voxel> voxels{};
    std::vector<PointBlock> point_blocks{};
    /// The first is "P", in voxels from the centre of each point's own. Empty for no points grid.
    std::vector<PointAttribute> attributes{};
};

} // namespace undine::detail

/// The bytes of a whole file.
extern "C" void undine_write_vdb(const undine::detail::VdbGrids& grids, std::string& bytes);
