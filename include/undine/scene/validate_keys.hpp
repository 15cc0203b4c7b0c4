// The checks that follow from each key's declaration alone.
#pragma once

#include <undine/core/error.hpp>
#include <undine/core/text.hpp>
#include <undine/scene/scene.hpp>

#include <cmath>
#include <iomanip>
#include <string>
#include <utility>

namespace undine::detail {

struct IgnoreKeys {
    void operator()(const Key& /*key*/, const auto& /*member*/) const {}
};

/// A settings struct: one that has a `declare`.
template <class T>
concept Declared = requires(T& settings) { declare(settings, IgnoreKeys{}); };

template <class T> inline constexpr bool is_fixed_array = false;
template <class T, std::size_t Size>
inline constexpr bool is_fixed_array<std::array<T, Size>> = true;

inline std::string member_path(const std::string& table, std::string_view name) {
    return table.empty() ? std::string(name) : table + '.' + std::string(name);
}

inline std::string element_path(const std::string& list, std::size_t index) {
    return list + '[' + std::to_string(index) + ']';
}

/// Formats a number with enough digits that a user who types it back gets the same cell count.
inline std::string number_text(double number) { return text(std::setprecision(12), number); }

/// Joins words as in "a, b or c".
inline std::string alternatives(const auto& words) {
    std::string joined;
    for (std::size_t index = 0; index < words.size(); ++index) {
        joined += index == 0 ? "" : index + 1 < words.size() ? ", " : " or ";
        joined += words[index];
    }
    return joined;
}

inline std::string range_text(const Range& range) {
    if (range.min == range.max) {
        return number_text(range.min);
    }
    return range.excludes_min
               ? text("above ", number_text(range.min), " and at most ", number_text(range.max))
               : text("between ", number_text(range.min), " and ", number_text(range.max));
}

inline void validate_number(const Key& key, double number, const std::string& path) {
    if (!std::isfinite(number)) {
        throw SceneError(path, "must be a finite number, not " + number_text(number));
    }
    const Range& range = key.range;
    if (number < range.min || number > range.max || (range.excludes_min && number == range.min)) {
        throw SceneError(path, text("must be ", range_text(range), key.unit.empty() ? "" : " ",
                                    key.unit, ", not ", number_text(number)));
    }
}

void validate_times(const auto& keyframes, const std::string& path) {
    for (std::size_t index = 0; index < keyframes.size(); ++index) {
        const std::string key = member_path(element_path(path, index), "time");
        validate_number(keyframe_time_key, keyframes[index].time, key);
        if (index > 0 && keyframes[index].time <= keyframes[index - 1].time) {
            throw SceneError(key, "must be later than the keyframe before, at " +
                                      number_text(keyframes[index - 1].time));
        }
    }
}

template <Declared Settings> void validate_keys(const Settings& settings, const std::string& path);

template <class T> void validate_value(const Key& key, const T& value, const std::string& path) {
    if constexpr (is_optional<T>) {
        if (value) {
            validate_value(key, *value, path);
        }
    } else if constexpr (is_list<T> || is_fixed_array<T>) {
        for (std::size_t index = 0; index < value.size(); ++index) {
            validate_value(key, value[index], element_path(path, index));
        }
    } else if constexpr (is_map<T>) {
        for (const auto& [name, element] : value) {
            validate_value(key, element, member_path(path, name));
        }
    } else if constexpr (Declared<T>) {
        validate_keys(value, path);
    } else if constexpr (is_animated<T>) {
        validate_value(key, value.value, path);
        validate_times(value.keyframes, member_path(path, "keyframes"));
        for (std::size_t index = 0; index < value.keyframes.size(); ++index) {
            validate_value(
                key, value.keyframes[index].value,
                member_path(element_path(member_path(path, "keyframes"), index), "value"));
        }
    } else if constexpr (FileBacked<T>) {
        // A file's contents are checked with the object that they belong to.
    } else if constexpr (std::is_enum_v<T>) {
        if (static_cast<std::size_t>(value) >= choices(value).size()) {
            throw SceneError(path, "must be " + alternatives(choices(value)));
        }
    } else if constexpr (std::same_as<T, std::string>) {
        if (key.required && value.empty()) {
            throw SceneError(path, "must not be empty");
        }
    } else if constexpr (!std::same_as<T, bool>) {
        validate_number(key, value, path);
    }
}

template <Declared Settings> void validate_keys(const Settings& settings, const std::string& path) {
    std::vector<Key> exclusive;
    declare(settings, [&]<class T>(const Key& key, const T& member) {
        const std::string key_path = member_path(path, key.name);
        if constexpr (is_optional<T>) {
            if (member && !key.one_of.empty()) {
                for (const Key& earlier : exclusive) {
                    if (earlier.one_of == key.one_of) {
                        throw SceneError(key_path, text(earlier.name, " already gives the ",
                                                        key.one_of, "; keep one of the two"));
                    }
                }
                exclusive.push_back(key);
            }
        }
        validate_value(key, member, key_path);
    });
}

} // namespace undine::detail
