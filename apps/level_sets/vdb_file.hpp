// Finds the first level set of a .vdb file, and reads that grid alone.
#pragma once

#include <undine/io/files/limits.hpp>
#include <undine/io/mesh/vdb_header.hpp>
#include <undine/io/scene/spelling.hpp>

#include <openvdb/io/Archive.h>
#include <openvdb/io/GridDescriptor.h>
#include <openvdb/openvdb.h>

#include <map>

namespace undine::detail {

/// OpenVDB has this type from release 13, but the templates of earlier releases can read it.
using HalfGrid = openvdb::Grid<openvdb::tree::Tree4<openvdb::math::half, 5, 4, 3>::Type>;

/// OpenVDB's File and Stream both refuse a file if any of its grids has a type that they do not
/// know. File also reads on past the end of a cut file, where a stream that throws stops.
class LevelSetFile : private openvdb::io::Archive {
public:
    explicit LevelSetFile(std::filesystem::path path) : path_(std::move(path)) {
        errno = 0;
        stream_.open(path_, std::ios::binary);
        std::error_code error = stream_ ? std::error_code{} : last_system_error();
        size_ = error ? 0 : std::filesystem::file_size(path_, error);
        if (error) {
            throw file_error(path_, "cannot be read", error);
        }
        require_size_within(size_, max_mesh_bytes, path_);
        stream_.imbue(std::locale::classic());
        openvdb::initialize();
    }

    /// Its values are made floats, if they are halves or doubles.
    openvdb::FloatGrid::Ptr first_level_set() && {
        VdbHeaders headers(stream_, size_, path_);
        use_format(headers.format());
        std::string others;
        std::uint64_t offset = headers.first_grid();
        for (int left = headers.grid_count(); left > 0; --left) {
            const VdbGridHeader header = headers.grid_at(offset);
            if (header.grid_class == "level set" && holds_reals(header.type)) {
                return as_floats(read_with_tree(header));
            }
            others += text("; ", description_of(header), ", and its class is ",
                           shortened(header.grid_class));
            earlier_.emplace(header.name, header);
            offset = header.end > 0 || left == 1 ? header.end : end_of_streamed(header);
        }
        throw file_error(path_, others.empty()
                                    ? "holds no grid"
                                    : "holds no level set of floats" + shortened(others, 1000));
    }

private:
    /// Version 225, of OpenVDB 13, stores these grids as the version before it does.
    static constexpr std::uint32_t newest_version = std::max(225U, openvdb::OPENVDB_FILE_VERSION);

    /// OpenVDB's readers take the format from the stream. Archive::readHeader would also set it,
    /// but prints a warning on standard output if the file is from a later release.
    void use_format(const VdbFormat& format) {
        namespace io = openvdb::io;
        version_ = format.version;
        io::setStreamMetadataPtr(stream_, stream_metadata_, false);
        io::setVersion(stream_, {format.library[0], format.library[1]}, format.version);
        io::setDataCompression(stream_, format.all_zipped ? io::COMPRESS_ZIP : io::COMPRESS_NONE);
    }

    static bool holds_reals(const std::string& type) {
        return type == openvdb::FloatGrid::gridType() || type == HalfGrid::gridType() ||
               type == openvdb::DoubleGrid::gridType();
    }

    /// Null if the type is unknown.
    static openvdb::GridBase::Ptr empty_grid(const std::string& type) {
        if (type == HalfGrid::gridType()) {
            return HalfGrid::create(openvdb::math::half(0.0F));
        }
        return openvdb::GridBase::isRegistered(type) ? openvdb::GridBase::createGrid(type)
                                                     : nullptr;
    }

    static openvdb::FloatGrid::Ptr as_floats(const openvdb::GridBase::Ptr& grid) {
        if (const auto halves = openvdb::gridPtrCast<HalfGrid>(grid)) {
            return std::make_shared<openvdb::FloatGrid>(*halves);
        }
        if (const auto doubles = openvdb::gridPtrCast<openvdb::DoubleGrid>(grid)) {
            return std::make_shared<openvdb::FloatGrid>(*doubles);
        }
        return openvdb::gridPtrCast<openvdb::FloatGrid>(grid);
    }

    /// A type such as "Tree_float_5_4_3" is shown as "float" if its nodes have the usual sizes.
    static std::string description_of(const VdbGridHeader& header) {
        constexpr std::string_view prefix = "Tree_";
        constexpr std::string_view usual_nodes = "_5_4_3";
        std::string_view type = header.type;
        if (type.starts_with(prefix) && type.substr(prefix.size()).ends_with(usual_nodes)) {
            type.remove_prefix(prefix.size());
            type.remove_suffix(usual_nodes.size());
        }
        return text('"', shortened(openvdb::io::GridDescriptor::nameAsString(header.name)),
                    "\" holds ", shortened(type));
    }

    /// A streamed file has no offsets, so only reading a grid shows where the next one starts.
    std::uint64_t end_of_streamed(const VdbGridHeader& header) {
        if (!empty_grid(header.type)) {
            throw file_error(path_, text("was written as a stream, so nothing can be found after a "
                                         "grid of an unknown type: ",
                                         description_of(header), "; put the level set before it"));
        }
        read(header);
        return static_cast<std::uint64_t>(stream_.tellg());
    }

    /// An instance has a transform of its own, and the tree of an earlier grid.
    openvdb::GridBase::Ptr read_with_tree(const VdbGridHeader& header) {
        openvdb::GridBase::Ptr grid = read(header);
        if (!header.parent.empty()) {
            const auto parent = earlier_.find(header.parent);
            if (parent == earlier_.end() || parent->second.type != header.type) {
                throw damaged(path_, "its level set is an instance of a grid that it lacks");
            }
            grid->setTree(read(parent->second)->baseTreePtr());
        }
        return grid;
    }

    openvdb::GridBase::Ptr read(const VdbGridHeader& header) {
        openvdb::io::GridDescriptor descriptor(header.name, header.type, header.saved_as_half);
        descriptor.setInstanceParentName(header.parent);
        openvdb::GridBase::Ptr grid = empty_grid(header.type);
        grid->setSaveFloatAsHalf(header.saved_as_half);
        try {
            stream_.exceptions(std::ios::failbit | std::ios::badbit);
            stream_.seekg(static_cast<std::streamoff>(header.body));
            readGrid(grid, descriptor, stream_);
            stream_.exceptions(std::ios::goodbit);
        } catch (const std::bad_alloc&) {
            throw;
        } catch (const std::exception& fault) {
            if (version_ > newest_version) {
                throw file_error(path_, text("has format version ", version_, ", and the newest ",
                                             "that is known is ", newest_version));
            }
            throw damaged(path_, stream_.eof() ? "it is cut short" : fault.what());
        }
        return grid;
    }

    std::filesystem::path path_;
    /// The stream keeps the address of this pointer.
    openvdb::io::StreamMetadata::Ptr stream_metadata_ =
        std::make_shared<openvdb::io::StreamMetadata>();
    std::ifstream stream_;
    std::uint64_t size_ = 0;
    std::uint32_t version_ = 0;
    std::map<std::string, VdbGridHeader> earlier_; ///< The grids that were passed, by name.
};

} // namespace undine::detail
