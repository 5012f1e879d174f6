import EventStoreBase

/// Whatever takes batches of CloudEvents. The command line's speaks HTTP.
package protocol Collector {
    /// Blocks until the collector has answered, or cannot.
    func post(_ batch: Bytes) -> CollectorAnswer
}

package enum CollectorAnswer {
    /// `body` is the start of what came with it.
    case status(Int, retryAfter: Duration = .zero, body: String = "")
    /// No answer came, and one may next time.
    case lost(reason: String)
    /// No answer came, and trying again will not help.
    case unusable(reason: String)
}
