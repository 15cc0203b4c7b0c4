// Force fields that have a shape. With the signed distance d to the shape, the field's radius R and
// the fade f(d) = (1 − max(d, 0)² / R²)², the acceleration a and the damping rate λ are
//
//   a surface field:  a = strength f(|d|) ∇|d|,
//   an attraction:    a = −f(d) (strength ∇d + lift g),   λ = f(d) damping,
//   any other kind:   its own a (force_fields.hpp) where d < 0.
//
// Damping draws the velocity towards the shape's own. The terms in ∇d are differences of a
// potential between the centres of cells, so the pressure can balance them exactly, and attracted
// liquid comes to rest with its surface at one level of d. Lengths are in cells, and a is in m/s².
#pragma once

#include <undine/scene/slow_motion.hpp>
#include <undine/stages/forces/body_forces.hpp>

namespace undine::detail {

/// The shapes of one field.
struct FieldShapes {
    const Shape* shapes = nullptr;
    int count = 0;
    double reach = 0; ///< Larger distances are given as this, and with no gradient.

    /// The signed distance to the nearest, and its gradient.
    [[nodiscard]] UNDINE_HD Nearby nearby(const Vector& p) const {
        Nearby least{reach, {}};
        for (int i = 0; i < count; ++i) {
            const Shape& shape = shapes[i];
            if (Bounds{shape.low, shape.high}.gap_to(p) >= max(least.distance, 1e-9)) {
                continue;
            }
            Nearby found = shape.nearby(p);
            // Away from its surface a mesh's distance field is rough, and a force needs more.
            if (shape.primitive == Primitive::mesh && reach > 2) {
                const Vector offset = shape.point_near(p).offset;
                const Vector away = offset[0] * shape.to_unit[0] + offset[1] * shape.to_unit[1] +
                                    offset[2] * shape.to_unit[2];
                const double side = found.distance < 0 ? -1 : 1;
                found = {side * length(offset), (side / max(length(away), 1e-9)) * away};
            }
            least = found.distance < least.distance ? found : least;
        }
        return least;
    }
};

/// Stores the signed distance to a field's shapes, in the cells that have a known face.
template <class C> struct MeasureFieldShape {
    using Real = RealOf<C>;

    FieldShapes shapes;
    Vec3<const Real*> velocity;
    Real* distance;

    UNDINE_HD void operator()(const CellAt<C::brick_size>& cell) const {
        bool is_needed = false;
        for (int axis = 0; axis < 3 && !is_needed; ++axis) {
            is_needed =
                velocity[axis][cell.index] != 0 || velocity[axis][cell.beside(axis, 1)] != 0;
        }
        distance[cell.index] =
            static_cast<Real>(is_needed ? shapes.nearby(cell.point()).distance : shapes.reach);
    }
};

/// One field during one substep.
struct ShapedFieldSpec {
    FieldKind kind = FieldKind::attract;
    double strength = 0; ///< m/s²
    double radius = far_away;
    Vector lift{};        ///< m/s²
    double decay = 0;     ///< The damping rate times the substep.
    FieldList confined{}; ///< The field itself, if it is of a kind that needs no shape.

    [[nodiscard]] UNDINE_HD double fade(double distance) const {
        const double share = clamp(distance / radius, 0.0, 1.0);
        return (1 - share * share) * (1 - share * share);
    }

    /// The share of a confined field that acts, which falls to 0 across one cell.
    [[nodiscard]] UNDINE_HD static double inside(double distance) {
        return clamp(0.5 - distance, 0.0, 1.0);
    }

    /// The acceleration at a point, without the lift. `to_shape` is measured there.
    [[nodiscard]] UNDINE_HD Vector acceleration(const Vector& p, const Nearby& to_shape) const {
        const double distance = to_shape.distance;
        if (confined.count > 0) {
            return inside(distance) > 0 ? inside(distance) * confined.acceleration(p) : Vector{};
        }
        const double slope = kind == FieldKind::surface
                                 ? (distance < 0 ? -1 : 1) * fade(abs(distance))
                                 : -fade(distance);
        return (strength * slope) * to_shape.normal;
    }

    /// The integral of `fade`.
    [[nodiscard]] UNDINE_HD double potential(double distance) const {
        const double within = min(distance, radius);
        const double share = max(within, 0.0) / radius;
        return within * (1 - share * share * (2.0 / 3 - share * share / 5));
    }
};

/// Adds one field's change of velocity to the known faces of `forced`, and to `kick`.
template <class C> struct AddShapedField {
    using Real = RealOf<C>;

    ShapedFieldSpec field;
    const Shape* shape;
    const ShapeMotion* mover; ///< Null if the shape stands still.
    double gain;              ///< As in `BodyForces`.
    const Real* distance;
    Vec3<const Real*> transferred;
    Vec3<Real*> forced;
    Vec3<Real*> kick;

    UNDINE_HD void operator()(const CellAt<C::brick_size>& cell) const {
        for (int axis = 0; axis < 3; ++axis) {
            if (Real& face = forced[axis][cell.index]; face != 0) {
                const auto change = static_cast<Real>(change_at(cell, axis));
                face = known_where(true, face + change);
                kick[axis][cell.index] += change;
            }
        }
    }

    [[nodiscard]] UNDINE_HD double change_at(const CellAt<C::brick_size>& cell, int axis) const {
        const int other = cell.beside(axis, 0);
        const double above = distance[cell.index];
        const double below = other >= C::brick_cells ? distance[other] : above;
        const double middle = (above + below) / 2;
        if (field.confined.count > 0) {
            const double inside = ShapedFieldSpec::inside(middle);
            return inside > 0 ? gain * inside * field.confined.acceleration(cell.point(axis))[axis]
                              : 0;
        }
        // A distance jumps at a periodic side, and has a slope of at most 1 elsewhere.
        if (field.kind == FieldKind::surface) {
            return gain * field.strength *
                   clamp(field.potential(abs(above)) - field.potential(abs(below)), -1.0, 1.0);
        }
        const double slope = clamp(field.potential(above) - field.potential(below), -1.0, 1.0);
        const double fade = field.fade(middle);
        const double own =
            mover != nullptr && fade > 0 ? mover->velocity(*shape, cell.point(axis))[axis] : 0;
        return gain * (fade * field.lift[axis] - field.strength * slope) +
               (1 - std::exp(-fade * field.decay)) * (own - transferred[axis][cell.index]);
    }
};

/// A field with its shapes, which are in the backend's memory.
struct PosedField {
    ShapedFieldSpec spec;
    FieldShapes shapes;
    const ShapeMotion* mover = nullptr; ///< Null if the shapes stand still.
};

/// Poses and evaluates those fields of a list that have a shape.
template <class Backend> class PosedFields {
public:
    /// `list` is the scene key of `fields`.
    PosedFields(const Scene& scene, const std::vector<ForceField>& fields, const std::string& list,
                StageName stage)
        : grid_(grid_of(scene.domain)), posed_(field_shapes_of(scene, fields, list), stage) {
        for (const ForceField& field : fields) {
            if (field.shape && !needs_shape(field.kind)) {
                bare_.emplace_back(field).shape.reset();
            }
        }
    }

    [[nodiscard]] bool empty() const { return posed_.count() == 0; }
    [[nodiscard]] const AnimatedObjects& objects() const { return posed_.objects(); }

    /// Those of the same `fields` that act during a span, as they stand at its start. They are
    /// valid until the next call.
    std::vector<PosedField> plan(Backend& backend, const Scene& scene,
                                 const std::vector<ForceField>& fields, const Span& span) {
        if (empty()) {
            return {};
        }
        posed_.place(backend, span.from);
        posed_.plan(backend, span.from, span.to, span.speed_per_cell(grid_));
        FieldList bare =
            bare_fields_.plan(bare_, scene.particles.seed, grid_, span,
                              physical_time(scene.time, span.from), Bounds{}.grown(2 * far_away));
        std::vector<PosedField> acting;
        std::size_t object = 0;
        for (const ForceField& field : fields) {
            if (!field.shape) {
                continue;
            }
            ShapedFieldSpec spec = spec_of(scene, field, posed_.now(object), span);
            if (!needs_shape(field.kind)) {
                spec.confined = {bare.fields++, 1};
            }
            const std::size_t first = posed_.first_shape_of(object);
            const auto count = static_cast<int>(posed_.objects()[object]->shape_count());
            const double reach = needs_shape(field.kind) ? std::min(spec.radius + 2, 1e9) : 2;
            if (spec.strength != 0 || field.pull || spec.decay != 0) {
                acting.push_back({spec,
                                  {posed_.now() + first, count, reach},
                                  posed_.mover(object).moves ? posed_.movers() + first : nullptr});
            }
            ++object;
        }
        return acting;
    }

private:
    /// An attraction's lift and its default damping vanish with its strength, so that keying the
    /// strength to 0 lets the liquid go.
    [[nodiscard]] ShapedFieldSpec spec_of(const Scene& scene, const ForceField& field,
                                          const Shape& shape, const Span& span) const {
        ShapedFieldSpec spec{field.kind, field.strength.mean(span.from, span.to),
                             field.radius ? *field.radius / grid_.cell_size : far_away};
        if (field.kind == FieldKind::attract) {
            const Vector gravity = scene.forces.gravity.mean(span.from, span.to);
            const double lift = field.lift ? field.lift->mean(span.from, span.to) : 1;
            spec.lift =
                -std::min(lift, spec.strength / std::max(length(gravity), 1e-300)) * gravity;
            // The time in which the attraction draws liquid across the shape sets the default.
            const double size = grid_.cell_size * length(shape.high - shape.low);
            spec.decay = span.dt * (field.damping ? field.damping->mean(span.from, span.to)
                                                  : std::sqrt(spec.strength / size));
        }
        return spec;
    }

    GridSpec grid_;
    PosedObjects<Backend> posed_;
    std::vector<ForceField> bare_; ///< The fields that a shape only confines, without their shapes.
    ForceFields<Backend> bare_fields_;
};

/// Applies a scene's fields that have a shape to the liquid. It holds no lasting state.
template <class C> class ShapedFields {
public:
    /// The scene must outlive this object.
    explicit ShapedFields(const Scene& scene)
        : scene_(&scene), posed_(scene, scene.field, "field", stage) {}

    [[nodiscard]] bool empty() const { return posed_.empty(); }
    [[nodiscard]] const AnimatedObjects& objects() const { return posed_.objects(); }

    /// `gain` is that of the substep's `BodyForces`.
    void apply(BackendOf<C>& backend, ScratchPool<C>& pool, const BricksOf<C>& bricks,
               const Span& span, double gain, const LiquidFields<C>& liquid, FaceFields<C>& forced,
               FaceFields<C>& kick) {
        Lease<C, 1> distance = pool.template lease<1>();
        for (const PosedField& field : posed_.plan(backend, *scene_, scene_->field, span)) {
            for_each_cell(backend, stage, bricks,
                          MeasureFieldShape<C>{field.shapes, forced.in(), distance[0].data()});
            for_each_cell(backend, stage, bricks,
                          AddShapedField<C>{field.spec, field.shapes.shapes, field.mover, gain,
                                            distance[0].data(), liquid.transferred.in(),
                                            forced.out(), kick.out()});
        }
    }

private:
    static constexpr StageName stage = "forces";

    const Scene* scene_;
    PosedFields<BackendOf<C>> posed_;
};

} // namespace undine::detail
