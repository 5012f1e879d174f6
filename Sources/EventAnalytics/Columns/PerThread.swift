import EventStore

/// Something that batches are added up in. Threads that work at once each have their own, and so never wait for another.
final class PerThread<Value: Sendable>: Sendable {
    private let blank: Value
    private let idle = Guarded<[Value]>([])

    init(_ blank: Value) { self.blank = blank }

    func withOwn(_ body: (inout Value) throws -> Void) rethrows {
        var value = idle.withLock { $0.popLast() } ?? blank
        try body(&value)
        idle.withLock { $0.append(value) }
    }

    /// What the threads have added up. It starts again afterwards.
    func takeAll() -> [Value] { idle.withLock { exchange(&$0, with: []) } }
}
