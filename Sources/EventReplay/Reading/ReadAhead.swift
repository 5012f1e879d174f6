import EventStore

/// Parses steps on a thread of its own, a bounded way ahead of the servers that play them.
final class ReadAhead: StepSource {
    typealias Producer = @Sendable (_ emit: @escaping (Step) throws -> Void) throws -> Void

    /// Steps travel in parcels, so that the threads seldom meet.
    private let channel = Channel<[Step]>(capacity: 4)
    private let checksToEnd: Bool
    private var parcels: [[Step]] = []
    private var parcelIndex = 0
    private var stepIndex = 0

    /// - Parameter checksToEnd: Whether the producer can find a fault at the end that spoils what came before.
    init(checksToEnd: Bool, _ produce: @escaping Producer) {
        self.checksToEnd = checksToEnd
        channel.fill { [channel] in try Self.send(to: channel, whatIsMadeBy: produce) }
    }

    deinit { channel.close() }

    func next() throws -> Step? {
        while true {
            if parcelIndex == parcels.count {
                parcelIndex = 0
                stepIndex = 0
                // Freeing played steps on the thread that made them spares both threads the allocator's lock.
                guard let more = try channel.receive(returning: exchange(&parcels, with: [])) else { return nil }
                parcels = more
            } else if stepIndex == parcels[parcelIndex].count {
                parcelIndex += 1
                stepIndex = 0
            } else {
                defer { stepIndex += 1 }
                return parcels[parcelIndex][stepIndex]
            }
        }
    }

    func abandon() throws {
        while checksToEnd, try next() != nil {}
    }

    private static func send(to channel: Channel<[Step]>, whatIsMadeBy produce: Producer) throws {
        var parcel: [Step] = []
        var bytes = 0
        // This fails only if nobody is left to hear of it.
        defer { _ = try? channel.send(parcel) }
        try produce { step in
            parcel.append(step)
            bytes += step.footprint
            guard parcel.count >= 256 || bytes >= 1 << 20 else { return }
            bytes = 0
            try channel.send(exchange(&parcel, with: []))
        }
    }
}
