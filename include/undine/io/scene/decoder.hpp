// Decodes a document into a scene, following each struct's `declare`.
#pragma once

#include <undine/io/scene/document.hpp>
#include <undine/io/scene/lenient_syntax.hpp>
#include <undine/io/scene/spelling.hpp>
#include <undine/io/shared.hpp>
#include <undine/scene/validate.hpp>

#include <map>

namespace undine::detail {

/// The paths at which a key of this name is declared.
template <class T>
void find_declarations(std::string_view name, const std::string& path,
                       std::vector<std::string>& found) {
    if constexpr (is_optional<T> || is_list<T>) {
        find_declarations<typename T::value_type>(name, path, found);
    } else if constexpr (Declared<T>) {
        const T settings{};
        declare(settings, [&]<class Member>(const Key& key, const Member& /*member*/) {
            if (key.name == name) {
                found.push_back(member_path(path, key.name));
            }
            find_declarations<Member>(name, member_path(path, key.name), found);
        });
    }
}

/// Whether two keys of one table spell the same quantity. A matrix stands for three keys that do
/// not exclude each other, which `one_of` cannot say.
constexpr bool are_mutually_exclusive(const Key& first, const Key& second) {
    const auto replaces = [](const Key& whole, const Key& part) {
        return whole.name == "matrix" &&
               (part.name == "scale" || part.name == "rotate" || part.name == "translate");
    };
    return (!first.one_of.empty() && first.one_of == second.one_of) || replaces(first, second) ||
           replaces(second, first);
}

/// A valid scene, which remembers where its keys were written.
class DecodedScene {
public:
    /// Throws a SceneError. `file` is named where no line can be.
    DecodedScene(const Node& root, std::string file) : file_(std::move(file)) {
        try {
            // A newer format has keys that are unknown here, and its version is the real cause.
            if (const Node* version = find_member(root, "version");
                version != nullptr && version->kind == Node::Kind::number &&
                version->number > scene_.version) {
                places_["version"] = version->where;
                throw SceneError("version",
                                 text("is ", number_text(version->number),
                                      ", but this program reads up to version ", scene_.version));
            }
            decode_root(root);
            validate(scene_);
        } catch (const SceneError& error) {
            throw locate(error);
        }
    }

    [[nodiscard]] const Scene& scene() const { return scene_; }

    /// Calls `change(scene)` and validates again. SceneErrors of either gain their line.
    void amend(const auto& change) {
        try {
            change(scene_);
            validate(scene_);
        } catch (const SceneError& error) {
            throw locate(error);
        }
    }

    /// Adds the line of the error's key, or of the nearest table around it that was written, and
    /// the name of the object that it belongs to.
    [[nodiscard]] SceneError locate(const SceneError& error) const {
        std::string path = error.key();
        const auto name = names_.find(path.substr(0, path.find('.')));
        const std::string owner = name == names_.end() ? "" : text(" (in \"", name->second, "\")");
        while (!path.empty() && !places_.contains(path)) {
            const auto last = path.find_last_of(".[");
            path.resize(last == std::string::npos ? 0 : last);
        }
        return {error.key(), error.problem() + owner, path.empty() ? file_ : places_.at(path)};
    }

private:
    UNDINE_SHARED_IO void decode_root(const Node& root);

    static std::string describe(const Node& node) {
        switch (node.kind) {
        case Node::Kind::boolean:
            return node.boolean ? "true" : "false";
        case Node::Kind::number:
            return number_text(node.number);
        case Node::Kind::string:
            return text("the text \"", shortened(node.string), '"',
                        starts_with_decimal_comma(node.string) ? text("; ", decimal_comma_advice)
                                                               : "");
        case Node::Kind::list:
            return text("a list of ", node.children.size());
        case Node::Kind::table:
            return "a table";
        case Node::Kind::null:
            break;
        }
        return "null";
    }

    static void expect(bool holds, std::string_view wanted, const Node& node,
                       const std::string& path) {
        if (!holds) {
            throw SceneError(path, text("must be ", wanted, ", not ", describe(node)));
        }
    }

    static std::string unknown_key_problem(const std::string& name, const std::vector<Key>& keys) {
        std::vector<std::string_view> known;
        known.reserve(keys.size());
        for (const Key& key : keys) {
            known.push_back(key.name);
        }
        std::vector<std::string> elsewhere;
        find_declarations<Scene>(name, {}, elsewhere);
        if (!elsewhere.empty() && nearest_word(name, known).empty()) {
            return "unknown key here; it belongs at " + alternatives(elsewhere);
        }
        return "unknown key; " + suggestion(name, known);
    }

    /// The member that gives `key`. An override of another spelling hides it.
    static const Node* given(const Node& table, const Key& key, const std::vector<Key>& keys) {
        const auto written = [&](const Key& wanted) {
            const Node* member = find_member(table, wanted.name);
            return member != nullptr && member->kind != Node::Kind::null ? member : nullptr;
        };
        const Node* member = written(key);
        if (member == nullptr) {
            return nullptr;
        }
        const bool hidden = std::ranges::any_of(keys, [&](const Key& other) {
            const Node* rival = are_mutually_exclusive(key, other) ? written(other) : nullptr;
            return rival != nullptr && rival->priority > member->priority;
        });
        return hidden ? nullptr : member;
    }

    void check_members(const Node& table, const std::vector<Key>& keys, const std::string& path) {
        expect(table.kind == Node::Kind::table, "a table", table, path);
        if (const Node* name = find_member(table, "name");
            name != nullptr && !name->string.empty()) {
            names_[path] = shortened(name->string);
        }
        for (const Node& member : table.children) {
            if (std::ranges::find(keys, member.name, &Key::name) == keys.end()) {
                const std::string unknown = member_path(path, shortened(member.name));
                places_[unknown] = member.where;
                throw SceneError(unknown, unknown_key_problem(member.name, keys));
            }
        }
        for (const Key& key : keys) {
            if (key.required && given(table, key, keys) == nullptr) {
                throw SceneError(member_path(path, key.name), "is missing");
            }
        }
    }

    template <Declared Settings>
    void decode_table(const Node& table, Settings& settings, const std::string& path) {
        std::vector<Key> keys;
        declare(settings, [&](const Key& key, const auto& /*member*/) { keys.push_back(key); });
        check_members(table, keys, path);
        declare(settings, [&](const Key& key, auto& member) {
            if (const Node* node = given(table, key, keys)) {
                this->decode(*node, key, member, member_path(path, key.name));
            }
        });
    }

    /// A consistency and a viscosity exclude each other too, though they stand in different tables.
    void decode_liquid(const Node& table, Liquid& liquid, const std::string& path) {
        decode_table(table, liquid, path);
        if (!liquid.rheology.consistency) {
            return;
        }
        const int priority = find_member(*find_member(table, "rheology"), "consistency")->priority;
        declare(liquid, [&]<class T>(const Key& key, T& member) {
            if constexpr (is_optional<T>) {
                const Node* rival = member ? find_member(table, key.name) : nullptr;
                if (rival != nullptr && key.one_of == "viscosity" && rival->priority != priority) {
                    rival->priority > priority ? liquid.rheology.consistency.reset()
                                               : member.reset();
                }
            }
        });
    }

    template <class T, std::size_t Size>
    void decode_array(const Node& node, const Key& key, std::array<T, Size>& array,
                      const std::string& path) {
        constexpr bool of_sides = std::same_as<T, Side>;
        // A vector with no unit holds factors, and one factor may stand for all.
        const bool of_factors = std::same_as<std::array<T, Size>, Vector> && key.unit.empty();
        if ((of_sides || of_factors) && node.kind != Node::Kind::list) {
            decode(node, key, array[0], path);
            array.fill(T{array[0]});
            return;
        }
        if (node.partial) {
            decode_some_entries(node, key, array, path);
            return;
        }
        const std::string_view elements = of_sides ? "sides" : Number<T> ? "numbers" : "rows";
        if (Number<T> && node.kind == Node::Kind::list && node.children.size() > Size) {
            throw SceneError(path, text("must be a list of ", Size, " numbers, not ",
                                        describe(node), "; ", decimal_comma_advice));
        }
        expect(node.kind == Node::Kind::list && node.children.size() == Size,
               text("a list of ", Size, ' ', elements), node, path);
        for (std::size_t index = 0; index < Size; ++index) {
            decode(node.children[index], key, array[index], element_path(path, index));
        }
    }

    /// The entries that no override gave keep their defaults, which `array` holds.
    template <class T, std::size_t Size>
    void decode_some_entries(const Node& node, const Key& key, std::array<T, Size>& array,
                             const std::string& path) {
        if (node.children.size() > Size) {
            throw SceneError(path, text("has no entry ", node.children.size() - 1, ": it has ",
                                        Size, ", counted from 0"));
        }
        for (std::size_t index = 0; index < Size; ++index) {
            if (index < node.children.size() && node.children[index].kind != Node::Kind::null) {
                decode(node.children[index], key, array[index], element_path(path, index));
            } else if (key.required) {
                throw no_default_at(path);
            }
        }
    }

    static SceneError no_default_at(const std::string& path) {
        return {path, "is not in the scene and has no default, so set it whole"};
    }

    /// What an optional key stands for while it is not set, if an override gives only a part of it.
    template <class T>
    static T value_if_unset(const Node& node, const Key& key, const std::string& path) {
        // Three overrides give all of a vector.
        if (!node.partial || std::ranges::count(node.children, true, [](const Node& entry) {
                                 return entry.kind != Node::Kind::null;
                             }) == 3) {
            return {};
        }
        // A keyframe takes what it leaves out from its object.
        if constexpr (std::same_as<T, Vector>) {
            constexpr std::array<std::string_view, 5> neutral{"scale", "rotate", "translate",
                                                              "velocity", "angular_velocity"};
            if (std::ranges::count(neutral, key.name) > 0 &&
                path.find(".keyframes[") == std::string::npos) {
                return key.name == "scale" ? Vector{1, 1, 1} : Vector{};
            }
        }
        throw no_default_at(path);
    }

    template <class T>
    void decode_animated(const Node& node, const Key& key, Animated<T>& animated,
                         const std::string& path) {
        if (node.kind != Node::Kind::table) {
            decode(node, key, animated.value, path);
            return;
        }
        check_members(node, {Key{.name = "keyframes", .required = true}}, path);
        const Node& list = *find_member(node, "keyframes");
        const std::string list_path = member_path(path, "keyframes");
        expect(list.kind == Node::Kind::list && !list.children.empty(),
               "a list of { time, value } tables", list, list_path);
        for (const Node& element : list.children) {
            const std::string at = element_path(list_path, animated.keyframes.size());
            places_[at] = element.where;
            check_members(element, {keyframe_time_key, Key{.name = "value", .required = true}}, at);
            Keyframe<T>& keyframe = animated.keyframes.emplace_back();
            decode(*find_member(element, "time"), keyframe_time_key, keyframe.time,
                   member_path(at, "time"));
            decode(*find_member(element, "value"), key, keyframe.value, member_path(at, "value"));
        }
    }

    template <class Enum> static Enum decode_choice(const Node& node, const std::string& path) {
        expect(node.kind == Node::Kind::string, alternatives(choices(Enum{})), node, path);
        if (const auto choice = find_choice<Enum>(lower_case(trimmed(node.string)))) {
            return *choice;
        }
        throw SceneError(path, unknown_choice<Enum>(node.string));
    }

    static int decode_integer(const Node& node, const Key& key, const std::string& path) {
        expect(node.kind == Node::Kind::number && node.number == std::floor(node.number),
               "a whole number", node, path);
        validate_number(key, node.number, path);
        expect(std::abs(node.number) <= std::numeric_limits<int>::max(), "a 32-bit number", node,
               path);
        return static_cast<int>(node.number);
    }

    template <class T>
    void decode(const Node& node, const Key& key, T& value, const std::string& path) {
        places_[path] = node.where;
        if constexpr (is_optional<T>) {
            value = value_if_unset<typename T::value_type>(node, key, path);
            decode(node, key, *value, path);
        } else if constexpr (is_list<T>) {
            expect(node.kind == Node::Kind::list,
                   Declared<typename T::value_type> && path == key.name
                       ? text("a list of tables, each headed [[", key.name, "]] in TOML")
                       : "a list",
                   node, path);
            for (const Node& element : node.children) {
                const std::string at = element_path(path, value.size());
                if (node.partial && element.kind == Node::Kind::null) {
                    throw SceneError(path, text("has no entry ", node.children.size() - 1,
                                                ": the scene gives ", value.size(),
                                                "; entries are counted from 0"));
                }
                decode(element, key, value.emplace_back(), at);
            }
        } else if constexpr (is_map<T>) {
            expect(node.kind == Node::Kind::table,
                   text("tables, each headed [", key.name, ".NAME] in TOML"), node, path);
            for (const Node& member : node.children) {
                if (member.kind != Node::Kind::null) {
                    decode(member, key, value[member.name], member_path(path, member.name));
                }
            }
        } else if constexpr (std::same_as<T, Liquid>) {
            decode_liquid(node, value, path);
        } else if constexpr (is_fixed_array<T>) {
            decode_array(node, key, value, path);
        } else if constexpr (std::same_as<T, Side>) {
            node.kind == Node::Kind::table ? decode_table(node, value, path)
                                           : decode(node, key, value.kind, path);
        } else if constexpr (Declared<T>) {
            decode_table(node, value, path);
        } else if constexpr (is_animated<T>) {
            decode_animated(node, key, value, path);
        } else if constexpr (FileBacked<T>) {
            decode(node, key, value.file, path);
            expect(!value.file.empty() && value.file.find('\0') == std::string::npos,
                   "a file's name", node, path);
        } else if constexpr (std::is_enum_v<T>) {
            value = decode_choice<T>(node, path);
        } else if constexpr (std::same_as<T, std::string>) {
            expect(node.kind == Node::Kind::string, "text in quotes", node, path);
            value = node.string;
        } else if constexpr (std::same_as<T, bool>) {
            expect(node.kind == Node::Kind::boolean, "true or false", node, path);
            value = node.boolean;
        } else if constexpr (std::same_as<T, int>) {
            value = decode_integer(node, key, path);
        } else {
            static_assert(std::same_as<T, double>, "a key of this type needs a case here");
            expect(node.kind == Node::Kind::number, "a number", node, path);
            value = node.number;
        }
    }

    Scene scene_;
    std::string file_;
    std::map<std::string, std::string> places_; ///< From a key's path to "file:line".
    std::map<std::string, std::string> names_;  ///< From an object's path to its name.
};

#if defined(UNDINE_DEFINE_SHARED_IO)
// NOLINTNEXTLINE(misc-definitions-in-headers)
UNDINE_SHARED_IO void DecodedScene::decode_root(const Node& root) {
    decode(root, Key{}, scene_, {});
}
#endif

} // namespace undine::detail
