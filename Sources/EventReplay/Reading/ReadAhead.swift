import Dispatch
import Synchronization

/// Parses steps on a thread of its own, a bounded way ahead of the servers that play them.
final class ReadAhead: StepSource {
    typealias Producer = @Sendable (_ emit: @escaping (Step) throws -> Void) throws -> Void

    private let channel = Channel()
    private let checksToEnd: Bool
    private var steps: [Step] = []
    private var takenCount = 0
    private var ending: Result<Void, any Error>?

    /// - Parameter checksToEnd: Whether the producer can find a fault at the end that spoils what came before.
    init(checksToEnd: Bool, _ produce: @escaping Producer) {
        self.checksToEnd = checksToEnd
        DispatchQueue(label: "session reader").async { [channel] in channel.fill(by: produce) }
    }

    deinit { channel.close() }

    func next() throws -> Step? {
        while true {
            if takenCount < steps.count {
                defer { takenCount += 1 }
                return steps[takenCount]
            }
            if let ending {
                try ending.get()
                return nil
            }
            let parcel = channel.receive(returning: &steps)
            (steps, takenCount, ending) = (parcel.steps, 0, parcel.ending)
        }
    }

    func abandon() throws {
        while checksToEnd, try next() != nil {}
    }
}

private final class Channel: Sendable {
    struct Parcel {
        var steps: [Step] = []
        var bytes = 0

        /// Set on the last parcel only.
        var ending: Result<Void, any Error>?

        var isFull: Bool { steps.count >= 256 || bytes >= 1 << 20 }
    }

    private struct Closed: Error {}

    /// Nil once the reader has gone.
    private let waiting = Mutex<[Parcel]?>([])
    /// Steps that have been played. Freeing them on the thread that made them spares the player the work, and both
    /// threads the allocator's lock.
    private let spent = Mutex<[[Step]]>([])
    private let hasParcel = DispatchSemaphore(value: 0)
    private let hasRoom = DispatchSemaphore(value: 0)

    init() {
        // Dispatch traps on a semaphore that ends below the value it was made with.
        for _ in 0..<4 { hasRoom.signal() }
    }

    func fill(by produce: ReadAhead.Producer) {
        var parcel = Parcel()
        let ending = Result {
            try produce { step in
                parcel.steps.append(step)
                parcel.bytes += step.first.dataBytes.count
                guard parcel.isFull else { return }
                guard self.send(parcel) else { throw Closed() }
                parcel = Parcel()
            }
        }
        parcel.ending = ending
        _ = send(parcel)
    }

    func receive(returning steps: inout [Step]) -> Parcel {
        spent.withLock { [played = steps] in $0.append(played) }
        steps = []
        hasParcel.wait()
        defer { hasRoom.signal() }
        return waiting.withLock { $0!.removeFirst() }
    }

    func close() {
        waiting.withLock { $0 = nil }
        hasRoom.signal()
    }

    private func send(_ parcel: Parcel) -> Bool {
        hasRoom.wait()
        _ = spent.withLock { exchange(&$0, with: []) }
        let isOpen = waiting.withLock { $0?.append(parcel) != nil }
        (isOpen ? hasParcel : hasRoom).signal()
        return isOpen
    }
}
