// The rows of stats.jsonl.
#pragma once

#include <undine/io/files/line_file.hpp>
#include <undine/io/scene/encoder.hpp>
#include <undine/io/scene/json_document.hpp>
#include <undine/simulation/stats.hpp>

namespace undine::detail {

inline OrderedJson events_json(const std::vector<Event>& events) {
    OrderedJson list = OrderedJson::array();
    for (const Event& event : events) {
        list.push_back({{"code", event.code},
                        {"message", event.message},
                        {"severity", name_of(event.severity)}});
        if (event.solve) {
            list.back().update({{"iterations", event.solve->iterations},
                                {"residual", event.solve->residual},
                                {"backend", event.solve->backend}});
        }
    }
    return list;
}

inline OrderedJson paste_json(const PasteFigures& figures) {
    return {{"particles", figures.particles},
            {"limited", figures.limited},
            {"max_kick", figures.max_kick}};
}

inline std::string stats_row(const FrameStats& stats) {
    OrderedJson row;
    row["frame"] = stats.frame;
    row["time"] = stats.time;
    row["physical_time"] = stats.physical_time;
    row["substeps"] = stats.substeps;
    row["particles"] = stats.particles;
    row["volume"] = stats.volume;
    row["occupied_volume"] = stats.occupied_volume;
    row["kinetic_energy"] = stats.kinetic_energy;
    row["potential_energy"] = stats.potential_energy;
    row["momentum"] = stats.momentum;
    row["emitted"] = stats.emitted;
    row["drained"] = stats.drained;
    row["lost"] = stats.lost;
    row["bricks"] = stats.bricks;
    for (std::size_t bit = 0; bit < brick_reason_names.size(); ++bit) {
        row["bricks_by_reason"][std::string(brick_reason_names[bit])] = stats.bricks_by_reason[bit];
    }
    row["max_speed"] = stats.max_speed;
    row["cfl"] = stats.cfl;
    row["pressure_iterations"] = stats.pressure_iterations;
    row["density_iterations"] = stats.density_iterations;
    row["viscosity_mode"] = stats.viscosity_mode;
    row["viscosity_route"] = stats.viscosity_route;
    row["viscosity_iterations"] = stats.viscosity_iterations;
    row["rheology_iterations"] = stats.rheology_iterations;
    row["cohesion"] = paste_json(stats.cohesion);
    row["adhesion"] = paste_json(stats.adhesion);
    row["memory"] = {{"max_stress", stats.memory.max_stress},
                     {"limited", stats.memory.limited},
                     {"rollbacks", stats.memory.rollbacks}};
    row["contacts"] = {{"touching", stats.contacts.touching}, {"trapped", stats.contacts.trapped}};
    double shed = 0;
    for (const SmallBubble& bubble : stats.small_bubbles) {
        shed += bubble.volume;
    }
    row["air"] = {{"pockets", stats.air.pockets},
                  {"volume", stats.air.volume},
                  {"min_pressure", stats.air.min_pressure},
                  {"max_pressure", stats.air.max_pressure},
                  {"shed", shed}};
    for (const Load& load : stats.loads) {
        row["loads"].push_back({{"name", load.name},
                                {"force", load.force},
                                {"torque", load.torque},
                                {"center", load.center}});
    }
    for (const BodyState& body : stats.bodies) {
        row["bodies"].push_back({{"name", body.name},
                                 {"collider", body.collider},
                                 {"mass", body.mass},
                                 {"matrix", body.matrix},
                                 {"center", body.center},
                                 {"velocity", body.velocity},
                                 {"angular_velocity", body.angular_velocity}});
        row["body_solves"] = stats.body_solves;
    }
    row["residual"] = stats.residual;
    row["divergence"] = stats.divergence;
    row["route"] = stats.route;
    row["route_reason"] = stats.route_reason;
    row["retries"] = stats.retries;
    row["stage_times"] = OrderedJson::object();
    for (const StageTime& time : stats.stage_times) {
        row["stage_times"][time.stage] = time.seconds;
    }
    row["events"] = events_json(stats.events);
    return json_text(row, -1);
}

/// Where each row ends, up to the first that is not whole or not that of its frame.
inline std::vector<std::size_t> stats_row_ends(std::string_view bytes) {
    std::vector<std::size_t> ends;
    for (const std::string_view line : complete_lines(bytes)) {
        if (!line.starts_with(text("{\"frame\":", ends.size(), ',')) ||
            !parse_json_row(line).is_object()) {
            break;
        }
        ends.push_back((ends.empty() ? 0 : ends.back()) + line.size() + 1);
    }
    return ends;
}

inline int count_stats_rows(std::string_view bytes) {
    return static_cast<int>(stats_row_ends(bytes).size());
}

/// The first `rows` rows of a file, which must be complete.
inline std::string first_stats_rows(std::string_view bytes, int rows) {
    return std::string(bytes.substr(0, rows == 0 ? 0 : stats_row_ends(bytes).at(rows - 1)));
}

} // namespace undine::detail
