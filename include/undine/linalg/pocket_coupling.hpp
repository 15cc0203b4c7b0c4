// A Poisson operator in which some of the Dirichlet values are unknowns themselves.
//
// Each pocket k has one value P_k, to which cell i is coupled by a weight w_ik. That weight is part
// of the cell's Dirichlet term in A. With a compliance c_k > 0, the pocket's own row is
//
//   (c_k + Σ_i w_ik) P_k − Σ_i w_ik x_i = (its right-hand side),
//
// as for the bubbles of Goldade, Aanjaneya and Batty (2020). Eliminating the P_k leaves
//
//   (A′ x)_i = (A x)_i − Σ_k w_ik m_k(x),    m_k(x) = Σ_j w_jk x_j / (c_k + Σ_j w_jk),
//
// which is symmetric and positive definite. It differs from A by a matrix of one rank for each
// pocket. A's V-cycle is the preconditioner, with the P_k solved for before and after the coarse
// correction. That is a symmetric block Gauss-Seidel step on the whole system.
#pragma once

#include <undine/linalg/poisson_solver.hpp>

namespace undine::detail {

/// The weight w between a cell and a pocket.
struct PocketLink {
    int cell = 0;
    int pocket = 0;
    double weight = 0;
    unsigned sides = 0; ///< A bit for each side of the cell that the weight comes from.
};

/// Gives each link a key by which to group it with the other links of its pocket.
struct KeyPocketLinks {
    const PocketLink* links;
    BrickKey* keys;

    UNDINE_HD void operator()(std::size_t i) const {
        keys[i] = key_of({links[i].pocket % 1024, links[i].pocket / 1024, 0});
    }
};

/// The two passes of Σ w x over each pocket's links: sums of equal shares, and then of those.
template <class Real> struct SumPocketLinks {
    static constexpr std::size_t shares = 32;

    const PocketLink* links;
    const std::uint32_t* starts;
    const std::uint32_t* order;
    const Real* x; ///< Null stands for 1.
    double* partial;
    const double* factors; ///< By pocket. May be null.
    double* sums;          ///< By pocket. Null in the first pass.

    UNDINE_HD void operator()(std::size_t i) const {
        double sum = 0;
        if (sums != nullptr) {
            for (std::size_t share = 0; share < shares; ++share) {
                sum += partial[i * shares + share];
            }
            const int pocket = links[order[starts[i]]].pocket;
            sums[pocket] = factors != nullptr ? factors[pocket] * sum : sum;
            return;
        }
        const std::size_t first = starts[i / shares];
        const std::size_t count = starts[i / shares + 1] - first;
        for (std::size_t k = count * (i % shares) / shares; k < count * (i % shares + 1) / shares;
             ++k) {
            const PocketLink& link = links[order[first + k]];
            sum += x != nullptr ? link.weight * x[link.cell] : link.weight;
        }
        partial[i] = sum;
    }
};

struct InvertPocketDiagonal {
    const double* compliance;
    const double* weights;
    double* inverse;

    UNDINE_HD void operator()(std::size_t pocket) const {
        inverse[pocket] = 1 / (compliance[pocket] + weights[pocket]);
    }
};

/// y_i ← y_i + factor Σ_k w_ik values_k. A cell's first link does the work for all of its links.
template <class Real> struct AddFromPockets {
    const PocketLink* links;
    std::size_t count;
    const double* values;
    double factor;
    Real* y;

    UNDINE_HD void operator()(std::size_t i) const {
        const int cell = links[i].cell;
        if (i > 0 && links[i - 1].cell == cell) {
            return;
        }
        double sum = 0;
        for (; i < count && links[i].cell == cell; ++i) {
            sum += links[i].weight * values[links[i].pocket];
        }
        y[cell] = static_cast<Real>(y[cell] + factor * sum);
    }
};

/// Fill in `links` and `compliance`, and then call `finish`. Arrays that are indexed by pocket are
/// in the backend's memory.
template <class C> class PocketCoupling {
public:
    using Real = RealOf<C>;

    Array<C, PocketLink> links; ///< In the order of their cells.
    Array<C, double> compliance;

    /// `matrix` is A, and must outlive every `apply`.
    void finish(BackendOf<C>& backend, StageName stage, const Poisson<C>& matrix) {
        matrix_ = &matrix;
        keys_.resize(links.size());
        backend.map(stage, links.size(), KeyPocketLinks{links.data(), keys_.data()});
        backend.group(stage, keys_.data(), keys_.size(), groups_);
        sums_.resize_zeroed(compliance.size());
        inverse_.resize(compliance.size());
        add_up(backend, stage, nullptr, nullptr);
        backend.map(stage, inverse_.size(),
                    InvertPocketDiagonal{compliance.data(), sums_.data(), inverse_.data()});
    }

    /// Stores y = A′ x.
    void apply(BackendOf<C>& backend, StageName stage, const Fields<C, 1>& x, Fields<C, 1>& y) {
        matrix_->apply(backend, stage, x, y);
        add(backend, stage, means(backend, stage, x[0].data()), -1, y[0]);
    }

    /// Solves A′ x = b, with the preconditioner of `solver`, whose matrix is A.
    SolveResult solve(BackendOf<C>& backend, PoissonSolver<C>& solver,
                      const PoissonProblem<C>& problem) {
        Preconditioner preconditioner{this, &solver};
        return solver.solve_with(*this, preconditioner, backend, problem);
    }

    /// Returns m_k(x), which stays valid until the next call.
    const double* means(BackendOf<C>& backend, StageName stage, const Real* x) {
        add_up(backend, stage, x, inverse_.data());
        return sums_.data();
    }

    /// y_i ← y_i + factor Σ_k w_ik values_k.
    void add(BackendOf<C>& backend, StageName stage, const double* values, double factor,
             Field<C>& y) const {
        backend.map(stage, links.size(),
                    AddFromPockets<Real>{links.data(), links.size(), values, factor, y.data()});
    }

    /// 1 / (c_k + Σ_i w_ik).
    [[nodiscard]] const double* inverse_diagonal() const { return inverse_.data(); }

private:
    struct Preconditioner {
        PocketCoupling* pockets;
        PoissonSolver<C>* solver;

        void apply(BackendOf<C>& backend, StageName stage, const Fields<C, 1>& b,
                   Fields<C, 1>& x) const {
            solver->apply(backend, stage, b, x, [&](const Fields<C, 1>& from, Fields<C, 1>& to) {
                pockets->add(backend, stage, pockets->means(backend, stage, from[0].data()), 1,
                             to[0]);
            });
        }
    };

    void add_up(BackendOf<C>& backend, StageName stage, const Real* x, const double* factors) {
        partial_.resize(groups_.count() * SumPocketLinks<Real>::shares);
        SumPocketLinks<Real> sum{
            links.data(), groups_.starts.data(), groups_.order.data(), x, partial_.data(), factors,
            nullptr};
        backend.map(stage, partial_.size(), sum);
        sum.sums = sums_.data();
        backend.map(stage, groups_.count(), sum);
    }

    const Poisson<C>* matrix_ = nullptr;
    Array<C, BrickKey> keys_;
    Groups<BackendOf<C>> groups_;
    Array<C, double> partial_;
    Array<C, double> sums_;
    Array<C, double> inverse_;
};

} // namespace undine::detail
