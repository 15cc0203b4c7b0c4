// Named, typed arrays on a stream, as docs/cache.md lays them out. Checkpoints are made of them.
#pragma once

#include <undine/core/error.hpp>
#include <undine/core/text.hpp>
#include <undine/core/version.hpp>

#include <algorithm>
#include <array>
#include <bit>
#include <cstdint>
#include <cstring>
#include <istream>
#include <map>
#include <ostream>
#include <span>
#include <vector>

namespace undine::detail {

static_assert(std::endian::native == std::endian::little,
              "records are little-endian, and are copied as they lie in memory");

inline constexpr std::array<char, 8> records_magic{'U', 'N', 'D', 'I', 'N', 'E', 'C', 'P'};
inline constexpr std::uint32_t records_format_version = 1;

enum class ValueType : std::uint32_t { none, float32, float64, uint32, uint64, int32, text };

template <class T> inline constexpr ValueType value_type = ValueType::none;
template <> inline constexpr ValueType value_type<float> = ValueType::float32;
template <> inline constexpr ValueType value_type<double> = ValueType::float64;
template <> inline constexpr ValueType value_type<std::uint32_t> = ValueType::uint32;
template <> inline constexpr ValueType value_type<std::uint64_t> = ValueType::uint64;
template <> inline constexpr ValueType value_type<std::int32_t> = ValueType::int32;
template <> inline constexpr ValueType value_type<char> = ValueType::text;

struct RecordsHeader {
    std::array<char, 8> magic = records_magic;
    std::uint32_t format_version = records_format_version;
    std::uint32_t reserved = 0;
};

/// Each header is followed by its record's name and then its values. A header with no name ends the
/// records.
struct RecordHeader {
    std::uint64_t value_bytes = 0;
    std::uint32_t name_bytes = 0;
    ValueType type = ValueType::none;
};

/// An error in the saved state itself, as opposed to, say, a mesh that fails to load while the
/// state is restored.
class DamagedState : public FileError {
public:
    using FileError::FileError;
};

inline void require_sound(bool holds, std::string_view name, std::string_view otherwise) {
    if (!holds) {
        throw DamagedState(text("the saved state is damaged: ", name, " ", otherwise));
    }
}

class RecordWriter {
public:
    explicit RecordWriter(std::ostream& stream) : stream_(&stream) {
        const RecordsHeader header;
        write(&header, sizeof header);
    }

    /// Starts a record of `count` values, which calls of `write` then supply.
    template <class T> void begin(std::string_view name, std::size_t count) {
        static_assert(value_type<T> != ValueType::none, "lasting state is made of plain numbers");
        const RecordHeader header{count * sizeof(T), static_cast<std::uint32_t>(name.size()),
                                  value_type<T>};
        write(&header, sizeof header);
        write(name.data(), name.size());
    }

    void write(const void* bytes, std::size_t size) {
        if (size > 0 &&
            !stream_->write(static_cast<const char*>(bytes), static_cast<std::streamsize>(size))) {
            throw FileError("the state cannot be written to its stream");
        }
    }

    template <class T> void put(std::string_view name, const T* values, std::size_t count = 1) {
        begin<T>(name, count);
        write(values, count * sizeof(T));
    }

    void finish() {
        const RecordHeader end;
        write(&end, sizeof end);
        if (!stream_->flush()) {
            throw FileError("the state cannot be written to its stream");
        }
    }

private:
    std::ostream* stream_;
};

struct Record {
    ValueType type = ValueType::none;
    std::string bytes{};
};

/// The records of a stream, held in memory by name. Every failure throws a `FileError`.
class Records {
public:
    Records() = default;

    /// Reads all records, and leaves the stream just after them.
    explicit Records(std::istream& stream) {
        const auto header = take<RecordsHeader>(stream);
        require_sound(header.magic == records_magic, "it", "does not start like one");
        if (header.format_version != records_format_version) {
            throw FileError(text("the saved state has format version ", header.format_version,
                                 ", and Undine ", version, " reads version ",
                                 records_format_version));
        }
        for (auto next = take<RecordHeader>(stream); next.name_bytes > 0;
             next = take<RecordHeader>(stream)) {
            const auto [entry, is_new] = records_.try_emplace(take(stream, next.name_bytes));
            require_sound(is_new, entry->first, "comes twice");
            entry->second = {next.type, take(stream, next.value_bytes)};
        }
    }

    [[nodiscard]] const auto& all() const { return records_; }
    [[nodiscard]] bool has(std::string_view name) const { return records_.contains(name); }

    /// A record of floats can be read as doubles, and the reverse.
    template <class T> [[nodiscard]] std::vector<T> values(std::string_view name) const {
        const auto found = records_.find(name);
        require_sound(found != records_.end(), name, "is missing");
        const Record& record = found->second;
        if constexpr (std::is_floating_point_v<T>) {
            using Other = std::conditional_t<std::is_same_v<T, float>, double, float>;
            if (record.type == value_type<Other>) {
                const std::vector<Other> stored = unpack<Other>(name, record);
                return std::vector<T>(stored.begin(), stored.end());
            }
        }
        return unpack<T>(name, record);
    }

    /// Leaves `to` as it is if there is no such record.
    template <class T> void get(std::string_view name, T* to, std::size_t count = 1) const {
        if (has(name)) {
            const std::vector<T> stored = values<T>(name);
            require_sound(stored.size() == count, name, "has the wrong size");
            std::ranges::copy(stored, to);
        }
    }

    template <class T> void set(const std::string& name, const std::vector<T>& values) {
        const auto* first = static_cast<const char*>(static_cast<const void*>(values.data()));
        records_[name] = {value_type<T>, std::string(first, first + values.size() * sizeof(T))};
    }

    void erase(std::string_view name) { records_.erase(std::string(name)); }

private:
    /// Memory grows only as bytes arrive, whatever `size` claims.
    static std::string take(std::istream& stream, std::uint64_t size) {
        std::string bytes;
        while (bytes.size() < size) {
            const std::size_t had = bytes.size();
            bytes.resize(std::min<std::uint64_t>(size, std::max<std::size_t>(4 * had, 4096)));
            stream.read(bytes.data() + had, static_cast<std::streamsize>(bytes.size() - had));
            require_sound(!stream.fail(), "it", "is shorter than its contents claim");
        }
        return bytes;
    }

    template <class T> static T take(std::istream& stream) {
        std::array<char, sizeof(T)> bytes{};
        std::ranges::copy(take(stream, sizeof(T)), bytes.begin());
        return std::bit_cast<T>(bytes);
    }

    template <class T> static std::vector<T> unpack(std::string_view name, const Record& record) {
        require_sound(record.type == value_type<T> && record.bytes.size() % sizeof(T) == 0, name,
                      "has the wrong type");
        std::vector<T> values(record.bytes.size() / sizeof(T));
        if (!values.empty()) {
            std::memcpy(values.data(), record.bytes.data(), record.bytes.size());
        }
        return values;
    }

    std::map<std::string, Record, std::less<>> records_;
};

} // namespace undine::detail
