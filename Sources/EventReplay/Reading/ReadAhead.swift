import Dispatch
import Synchronization

/// Parses steps on a thread of its own, a bounded way ahead of the servers that play them.
final class ReadAhead: StepSource {
    typealias Producer = @Sendable (_ emit: @escaping (Step) throws -> Void) throws -> Void

    private let channel = Channel()
    private let checksToEnd: Bool
    private var ready: [Step].Iterator = [].makeIterator()
    private var ending: Result<Void, any Error>?

    /// - Parameter checksToEnd: Whether the producer can find a fault at the end that spoils what came before.
    init(checksToEnd: Bool, _ produce: @escaping Producer) {
        self.checksToEnd = checksToEnd
        DispatchQueue(label: "session reader").async { [channel] in channel.fill(by: produce) }
    }

    deinit { channel.close() }

    func next() throws -> Step? {
        while true {
            if let step = ready.next() { return step }
            if let ending {
                try ending.get()
                return nil
            }
            let parcel = channel.receive()
            (ready, ending) = (parcel.steps.makeIterator(), parcel.ending)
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

    func receive() -> Parcel {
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
        let isOpen = waiting.withLock { $0?.append(parcel) != nil }
        (isOpen ? hasParcel : hasRoom).signal()
        return isOpen
    }
}
