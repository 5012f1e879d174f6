import EventStore

/// The error for servers that keep answering each other. Nothing of the cascade was recorded.
///
/// It carries what reproduces the loop. `EventReplay` writes that out as a session file.
public struct RunawayCascade: Error, Sendable, CustomStringConvertible {
    /// The most events that one input may set off.
    package static let limit = 10_000

    /// The input that set the loop off, as it would have been recorded.
    public let input: RecordedEvent

    /// The stream that the servers listen to.
    package let stream: String

    /// The servers' states just before the input. An error that a bus throws always has them.
    package var startingStates: [ServerState]?

    /// The last steps before the limit, as "sender: type".
    let lastSteps: [String]

    /// Names the input and the last steps of the loop.
    public var description: String {
        """
        \(input.type) set off more than \(Self.limit) events, so the servers seem to answer each other in a loop. \
        The last steps were \(lastSteps.joined(separator: " → ")).
        """
    }
}
