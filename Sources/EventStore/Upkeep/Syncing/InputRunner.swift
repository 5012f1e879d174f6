/// Runs the inputs of one bus again, for a sync. The engine knows no servers, so whoever opens a bus lends its handle one of these.
///
/// It is used only under the store's lock.
package protocol InputRunner: AnyObject, Sendable {
    /// Whether an input in this stream is its bus's.
    func owns(stream: Bytes) -> Bool
    /// Whether its servers know the input's type.
    func knows(_ input: RecordedEvent) -> Bool

    /// Throws `.undecodable` if its servers would skip an event of the view that is of their own family.
    func requireReadable(_ view: LogView) throws

    /// Stages the input and its cascade, after whatever else has been staged, and returns those.
    func run(_ input: NewEvent, in transaction: Transaction) throws -> [RecordedEvent]
    /// What the transaction holds has been stored. Without this call, it starts over for the next one.
    func confirm(_ transaction: Transaction) throws
}

/// Those of one handle, by the streams of their buses.
package final class InputRunners: Sendable {
    private let byStream = Guarded<[String: any InputRunner]>([:])

    var all: [any InputRunner] { byStream.withLock { $0 }.sorted { $0.key < $1.key }.map(\.value) }

    package func add(_ runner: any InputRunner, for stream: String) { byStream.withLock { $0[stream] = runner } }
}
