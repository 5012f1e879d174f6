import EventStorePlatform

/// One object for each thread, made on first use and released when the thread ends.
package struct ThreadLocal<Value: AnyObject>: Sendable {
    private var key = pthread_key_t()
    private let make: @Sendable () -> Value

    /// The key is never given back, so keep this in a static property.
    package init(_ make: @escaping @Sendable () -> Value) {
        self.make = make
        let status = es_make_thread_key(&key, releaseThreadLocal)
        precondition(status == 0, "the process has used up its thread-local keys")
    }

    package var value: Value {
        if let stored = pthread_getspecific(key) { return Unmanaged<Value>.fromOpaque(stored).takeUnretainedValue() }
        let value = make()
        pthread_setspecific(key, Unmanaged.passRetained(value).toOpaque())
        return value
    }
}

private func releaseThreadLocal(_ stored: UnsafeMutableRawPointer?) {
    if let stored { Unmanaged<AnyObject>.fromOpaque(stored).release() }
}
