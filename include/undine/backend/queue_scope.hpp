// Ties the memory that a simulation allocates to that simulation's device and stream.
#pragma once

namespace undine::detail {

/// A backend's memory functions are static, so they cannot tell which simulation calls them. While
/// a `QueueScope` lives, the buffers and backends that its thread makes belong to its queue.
/// Scopes nest. A backend without queues needs none, and gets this empty one.
template <class Backend> class QueueScope {
public:
    /// Opens a scope with a new queue, on the device that is current when the queue is first
    /// needed.
    QueueScope() = default;
    /// Opens a scope with the queue on which `backend` launches.
    explicit QueueScope(const Backend& /*backend*/) {}
};

template <class Backend>
    requires requires { typename Backend::Queue; }
class QueueScope<Backend> {
public:
    QueueScope() = default;
    explicit QueueScope(const Backend& backend) : scope_(backend.queue()) {}

private:
    typename Backend::Queue::Scope scope_;
};

} // namespace undine::detail
