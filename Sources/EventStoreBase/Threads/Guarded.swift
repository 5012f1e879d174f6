import EventStorePlatform

/// A value behind a POSIX mutex: the one kind of lock in this package.
///
/// On Linux, the standard `Mutex` is handed from thread to thread inside the kernel. Thread Sanitizer cannot see that,
/// and would report a race in every program that uses a log from several tasks.
///
/// Sendable because the value is reached only while the mutex is held.
@usableFromInline
package final class Guarded<Value: ~Copyable>: @unchecked Sendable {
    @usableFromInline let mutex = UnsafeMutablePointer<pthread_mutex_t>.allocate(capacity: 1)
    @exclusivity(unchecked) @usableFromInline var value: Value

    @inlinable package init(_ value: consuming sending Value) {
        self.value = value
        pthread_mutex_init(mutex, nil)
    }

    deinit {
        pthread_mutex_destroy(mutex)
        mutex.deallocate()
    }

    /// `body` must not take the same lock again.
    @inlinable @inline(__always)
    package func withLock<Result: ~Copyable, Failure>(_ body: (inout Value) throws(Failure) -> Result) throws(Failure)
        -> Result
    {
        pthread_mutex_lock(mutex)
        defer { pthread_mutex_unlock(mutex) }
        return try body(&value)
    }
}

/// The value of a lock that only makes threads take turns.
///
/// `Void` would take no room, and so share an address with the lock itself. Thread Sanitizer reports that as a race.
package struct Turn: Sendable {
    private let filler: UInt8 = 0

    package init() {}
}
