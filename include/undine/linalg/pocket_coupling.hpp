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

/// A link's w x.
template <class Real> struct WeighLink {
    const Real* x; ///< Null stands for 1.

    UNDINE_HD double operator()(const PocketLink& link) const {
        return x != nullptr ? link.weight * x[link.cell] : link.weight;
    }
};

/// Each pocket's links are summed in this many equal shares, and then those are.
inline constexpr std::size_t link_shares = 32;

template <class Term> struct SumLinkShares {
    const PocketLink* links;
    const std::uint32_t* starts;
    const std::uint32_t* order;
    Term term;
    double* partial;

    UNDINE_HD void operator()(std::size_t i) const {
        const std::size_t first = starts[i / link_shares];
        const std::size_t count = starts[i / link_shares + 1] - first;
        const std::size_t share = i % link_shares;
        double sum = 0;
        for (std::size_t k = count * share / link_shares; k < count * (share + 1) / link_shares;
             ++k) {
            sum += term(links[order[first + k]]);
        }
        partial[i] = sum;
    }
};

struct AddLinkShares {
    const PocketLink* links;
    const std::uint32_t* starts;
    const std::uint32_t* order;
    const double* partial;
    const double* factors; ///< By pocket. May be null.
    double* sums;          ///< By pocket.

    UNDINE_HD void operator()(std::size_t i) const {
        double sum = 0;
        for (std::size_t share = 0; share < link_shares; ++share) {
            sum += partial[i * link_shares + share];
        }
        const int pocket = links[order[starts[i]]].pocket;
        sums[pocket] = factors != nullptr ? factors[pocket] * sum : sum;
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

    /// `matrix` is A, and must outlive every `apply`. It is null if there will be none.
    void finish(BackendOf<C>& backend, StageName stage, const Poisson<C>* matrix) {
        matrix_ = matrix;
        keys_.resize(links.size());
        backend.map(stage, links.size(), KeyPocketLinks{links.data(), keys_.data()});
        backend.group(stage, keys_.data(), keys_.size(), groups_);
        sums_.resize_zeroed(compliance.size());
        inverse_.resize(compliance.size());
        backend.map(stage, inverse_.size(),
                    InvertPocketDiagonal{compliance.data(),
                                         sums(backend, stage, WeighLink<Real>{nullptr}),
                                         inverse_.data()});
    }

    /// Returns the sum of `term(link)` over each pocket's links, times any factor for that pocket.
    /// The result stays valid until the next sum.
    template <class Term>
    const double* sums(BackendOf<C>& backend, StageName stage, const Term& term,
                       const double* factors = nullptr) {
        const std::uint32_t* starts = groups_.starts.data();
        const std::uint32_t* order = groups_.order.data();
        partial_.resize(groups_.count() * link_shares);
        backend.map(stage, partial_.size(),
                    SumLinkShares<Term>{links.data(), starts, order, term, partial_.data()});
        backend.map(
            stage, groups_.count(),
            AddLinkShares{links.data(), starts, order, partial_.data(), factors, sums_.data()});
        return sums_.data();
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

    /// Returns m_k(x), which stays valid until the next sum.
    const double* means(BackendOf<C>& backend, StageName stage, const Real* x) {
        return sums(backend, stage, WeighLink<Real>{x}, inverse_.data());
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

    const Poisson<C>* matrix_ = nullptr;
    Array<C, BrickKey> keys_;
    Groups<BackendOf<C>> groups_;
    Array<C, double> partial_;
    Array<C, double> sums_;
    Array<C, double> inverse_;
};

} // namespace undine::detail
