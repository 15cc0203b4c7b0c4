// A cache's stats and probes, as the plots and the list of events that the report shows.
#pragma once

#include <undine/io/cache/probe_table.hpp>

#include <nlohmann/json.hpp>

#include <map>
#include <set>
#include <string>

namespace undine::detail::reporting {

using Json = nlohmann::json;

/// One number for each row, or null where a row has none.
inline Json column(const Json& rows, const std::string& key) {
    Json values = Json::array();
    for (const Json& row : rows) {
        const auto found = row.find(key);
        values.push_back(found != row.end() && found->is_number() ? *found : Json());
    }
    return values;
}

inline double largest(const Json& values) {
    double most = 0;
    for (const Json& value : values) {
        most = value.is_number() ? std::max(most, value.get<double>()) : most;
    }
    return most;
}

inline double total(const Json& values) {
    double sum = 0;
    for (const Json& value : values) {
        sum += value.is_number() ? value.get<double>() : 0;
    }
    return sum;
}

inline Json series(const std::string& name, Json values) {
    return {{"name", name}, {"values", std::move(values)}};
}

/// `style` is "line", "log", "stack", or "drift" for a line whose axis need not reach zero.
inline Json plot(const std::string& title, const char* unit, const char* style,
                 std::vector<Json> curves) {
    return {{"title", title}, {"unit", unit}, {"style", style}, {"series", std::move(curves)}};
}

/// One series for each stage, the costliest first.
inline std::vector<Json> stage_series(const Json& rows) {
    Json times = Json::array();
    std::set<std::string> stages;
    for (const Json& row : rows) {
        times.push_back(row.value("stage_times", Json::object()));
        for (const auto& stage : times.back().items()) {
            stages.insert(stage.key());
        }
    }
    std::multimap<double, Json> by_cost;
    for (const std::string& stage : stages) {
        Json curve = series(stage, column(times, stage));
        const double cost = total(curve["values"]);
        by_cost.emplace(-cost, std::move(curve));
    }
    std::vector<Json> curves;
    for (auto& [cost, curve] : by_cost) {
        curves.push_back(std::move(curve));
    }
    return curves;
}

/// One series for each axis of a vector.
inline std::vector<Json> component_series(const Json& rows, const char* key) {
    std::vector<Json> curves;
    for (std::size_t axis = 0; axis < 3; ++axis) {
        Json values = Json::array();
        for (const Json& row : rows) {
            const Json vector = row.value(key, Json());
            const bool has_it = vector.is_array() && vector.size() == 3 && vector[axis].is_number();
            values.push_back(has_it ? vector[axis] : Json());
        }
        curves.push_back(series(text(key, ".", "xyz"[axis]), std::move(values)));
    }
    return curves;
}

/// A Stokes solve finds the pressure too, to the viscosity's tolerance.
inline double pressure_tolerance(const Json& rows, const Numerics& numerics) {
    const double own = effort_of(numerics.pressure).tolerance;
    const bool coupled = std::any_of(rows.begin(), rows.end(), [](const Json& row) {
        return row.value("viscosity_mode", Json()) == "stokes";
    });
    return coupled ? std::max(own, effort_of(numerics.viscosity, numerics.rheology).tolerance)
                   : own;
}

inline Json stats_plots(const Json& rows, const Numerics& numerics) {
    const auto of = [&](const char* key) { return series(key, column(rows, key)); };
    const auto limited = [](Json figure, const char* name, double value) {
        figure["limit"] = {{"name", name}, {"value", value}};
        return figure;
    };
    const Json cfl = plot("CFL number", "cells per substep", "line", {of("cfl")});
    Json plots = Json::array({
        plot("Time per stage", "s per frame", "stack", stage_series(rows)),
        plot("Substeps", "per frame", "line", {of("substeps")}),
        numerics.dt ? cfl : limited(cfl, "target", numerics.cfl),
        plot("Top speed", "m/s", "line", {of("max_speed")}),
        plot("Iterations", "per solve", "line",
             {of("pressure_iterations"), of("density_iterations")}),
        limited(plot("Pressure residual", "relative", "log", {of("residual")}), "tolerance",
                pressure_tolerance(rows, numerics)),
        plot("Divergence", "1/s", "log", {of("divergence")}),
        plot("Volume", "m³", "drift", {of("volume"), of("occupied_volume")}),
        plot("Particles", "count", "line", {of("particles")}),
        plot("Bricks", "count", "line", {of("bricks")}),
    });
    // A cache may lack the energy and the momentum.
    if (!rows.empty() && rows.back().contains("momentum")) {
        plots.push_back(
            plot("Energy", "J", "line", {of("kinetic_energy"), of("potential_energy")}));
        plots.push_back(plot("Momentum", "kg·m/s", "line", component_series(rows, "momentum")));
    }
    if (largest(column(rows, "viscosity_iterations")) > 0) {
        plots.push_back(plot("Viscous iterations", "per substep", "line",
                             {of("viscosity_iterations"), of("rheology_iterations")}));
    }
    // Frame 0 may count the first fill as emitted, which would flatten the rest.
    std::vector<Json> ledger{of("emitted"), of("drained"), of("lost")};
    double most = 0;
    for (Json& curve : ledger) {
        if (!rows.empty()) {
            curve["values"][0] = nullptr;
        }
        most = std::max(most, largest(curve["values"]));
    }
    if (most > 0) {
        plots.push_back(plot("Liquid in and out", "m³ per frame", "line", std::move(ledger)));
    }
    return plots;
}

/// A running bake writes probes before stats, so only the first `rows` rows are taken.
inline Json probe_plots(const ProbeTable& table, const Scene& scene, std::size_t rows) {
    std::size_t next_column = 1;
    const auto take = [&] {
        Json values = Json::array();
        for (std::size_t row = 0; row < std::min(rows, table.rows.size()); ++row) {
            values.push_back(table.rows[row][next_column]);
        }
        return series(table.columns[next_column++], std::move(values));
    };
    Json plots = Json::array();
    for (const Probe& probe : scene.probe) {
        switch (probe.kind) {
        case ProbeKind::pressure:
            plots.push_back(plot(probe.name, "pressure (Pa)", "line", {take()}));
            break;
        case ProbeKind::height:
            plots.push_back(plot(probe.name, "height (m)", "line", {take()}));
            break;
        case ProbeKind::velocity:
            plots.push_back(plot(probe.name, "velocity (m/s)", "line", {take(), take(), take()}));
            break;
        }
    }
    return plots;
}

/// An event that recurs frame after frame is one entry, with its first message.
inline Json event_runs(const Json& rows) {
    Json runs = Json::array();
    std::map<std::string, std::size_t> latest_run;
    for (const Json& row : rows) {
        // A damaged row may hold a number that no integer can.
        const double frame = row.value("frame", 0.0);
        for (const Json& event : row.value("events", Json::array())) {
            const std::string code = event.value("code", "");
            const auto latest = latest_run.find(code);
            if (latest != latest_run.end() && runs[latest->second]["last"] == frame - 1) {
                runs[latest->second]["last"] = frame;
                continue;
            }
            latest_run[code] = runs.size();
            runs.push_back({{"first", frame},
                            {"last", frame},
                            {"code", code},
                            {"message", event.value("message", "")}});
        }
    }
    return runs;
}

} // namespace undine::detail::reporting
