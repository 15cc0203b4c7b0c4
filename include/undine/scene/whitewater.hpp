// The [whitewater] table: spray, foam and bubbles. What it leaves out comes from its preset.
#pragma once

#include <undine/core/key.hpp>

#include <array>
#include <cstdint>

namespace undine {

enum class WhitewaterPreset : std::uint8_t { light, standard, heavy };

struct Spray {
    double amount = 1;
    double lifetime = 4;
    double drag = 0.5;
    double bounce = 0.2;
};

struct Foam {
    double amount = 1;
    std::optional<double> lifetime{};
};

struct Bubbles {
    double amount = 1;
    double lifetime = 4;
    double drag = 40;
    double buoyancy = 1;
};

struct WhitewaterSettings {
    bool with_bake = false;
    WhitewaterPreset preset = WhitewaterPreset::standard;
    std::optional<int> budget{};
    int seed = 0;
    std::optional<double> trapped_air{};
    std::optional<double> wave_crests{};
    std::optional<double> min_speed{};
    std::optional<double> full_speed{};
    Spray spray{};
    Foam foam{};
    Bubbles bubbles{};
};

namespace detail {

constexpr std::array<std::string_view, 3> choices(ChoiceOf<WhitewaterPreset> /*tag*/) {
    return {"light", "standard", "heavy"};
}

void declare_whitewater_kind(auto& kind, auto&& visit) {
    visit(Key{.name = "amount",
              .range = between(0, 1),
              .meaning = "The share of this kind that is kept."},
          kind.amount);
    visit(Key{.name = "lifetime",
              .unit = "s",
              .range = between(1e-3, 1e6),
              .meaning = "How long a particle lasts as this kind, on average."},
          kind.lifetime);
}

void declare(Is<Spray> auto& spray, auto&& visit) {
    declare_whitewater_kind(spray, visit);
    visit(Key{.name = "drag",
              .unit = "1/s",
              .range = between(0, 1e4),
              .meaning = "How fast the air slows it."},
          spray.drag);
    visit(Key{.name = "bounce",
              .range = between(0, 1),
              .meaning = "The share of its speed towards a solid that it comes back with."},
          spray.bounce);
}

void declare(Is<Foam> auto& foam, auto&& visit) { declare_whitewater_kind(foam, visit); }

void declare(Is<Bubbles> auto& bubbles, auto&& visit) {
    declare_whitewater_kind(bubbles, visit);
    visit(Key{.name = "drag",
              .unit = "1/s",
              .range = between(0.1, 1e4),
              .meaning = "How fast they take on the liquid's velocity."},
          bubbles.drag);
    visit(Key{.name = "buoyancy",
              .range = between(0, 100),
              .meaning = "Their upward acceleration, as a multiple of gravity."},
          bubbles.buoyancy);
}

constexpr Key birth_rate_key(std::string_view name, std::string_view meaning) {
    return {.name = name, .unit = "1/s", .range = between(0, 1e5), .meaning = meaning};
}

constexpr Key birth_speed_key(std::string_view name, std::string_view meaning) {
    return {.name = name,
            .unit = "m/s",
            .range = above_zero(1e6),
            .scale_power = 1,
            .meaning = meaning};
}

void declare(Is<WhitewaterSettings> auto& whitewater, auto&& visit) {
    visit(Key{.name = "with_bake",
              .meaning = "Make each frame's whitewater while the next is baked."},
          whitewater.with_bake);
    visit(Key{.name = "preset", .meaning = "How much there is. Other keys override it."},
          whitewater.preset);
    visit(Key{.name = "budget",
              .range = between(0, 1e9),
              .meaning = "No frame has more particles than this."},
          whitewater.budget);
    visit(Key{.name = "seed",
              .range = between(0, 2147483647),
              .meaning = "Chooses the random numbers."},
          whitewater.seed);
    visit(birth_rate_key("trapped_air", "The most births in a cell where streams collide."),
          whitewater.trapped_air);
    visit(birth_rate_key("wave_crests", "The most births in a cell on an advancing crest."),
          whitewater.wave_crests);
    visit(birth_speed_key("min_speed", "Slower liquid makes none."), whitewater.min_speed);
    visit(birth_speed_key("full_speed", "Faster liquid makes no more than this does."),
          whitewater.full_speed);
    visit(Key{.name = "spray", .meaning = "Particles in the air."}, whitewater.spray);
    visit(Key{.name = "foam", .meaning = "Particles on the surface."}, whitewater.foam);
    visit(Key{.name = "bubbles", .meaning = "Particles under it."}, whitewater.bubbles);
}

} // namespace detail
} // namespace undine
