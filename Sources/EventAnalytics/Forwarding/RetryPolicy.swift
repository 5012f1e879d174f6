import EventStore

/// Decides what follows a collector's answer.
package struct RetryPolicy {
    enum Decision {
        case delivered
        case halve
        case retry(after: Duration, reason: String)
        case giveUp(reason: String)
    }

    private static let backoff = Backoff(from: .milliseconds(250), upTo: .seconds(30))
    /// A collector that asks for more is better served by the next run than by a process that sleeps.
    private static var longestRetryAfter: Duration { .seconds(300) }

    private let retries: Int

    /// - Parameter retries: How often one batch is sent again.
    package init(retries: Int) { self.retries = retries }

    func decide(_ answer: CollectorAnswer, retriesMade: Int) -> Decision {
        switch answer {
        case .status(200..<300, _): .delivered
        case .status(413, _): .halve
        case .status(let code, let retryAfter) where code == 408 || code == 429 || (500..<600).contains(code):
            retry("it answered \(code)", retriesMade: retriesMade, notBefore: retryAfter)
        case .status(let code, _) where (300..<400).contains(code):
            .giveUp(reason: "it answered \(code), and redirects are not followed")
        case .status(let code, _): .giveUp(reason: "it answered \(code)")
        case .lost(let reason): retry(reason, retriesMade: retriesMade, notBefore: .zero)
        case .unusable(let reason): .giveUp(reason: reason)
        }
    }

    private func retry(_ reason: String, retriesMade: Int, notBefore: Duration) -> Decision {
        guard retriesMade < retries else {
            return .giveUp(reason: retries == 0 ? reason : "\(reason), on the last of \(retries + 1) tries")
        }
        guard notBefore <= Self.longestRetryAfter else {
            return .giveUp(reason: "\(reason) and asked for a wait of \(notBefore.components.seconds) seconds")
        }
        // The jitter keeps forwarders that failed together from coming back together.
        let backoff = Self.backoff.wait(afterFailures: retriesMade + 1) * .random(in: 0.75...1)
        return .retry(after: max(backoff, notBefore), reason: reason)
    }
}
