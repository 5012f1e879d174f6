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

    private let retries: Int?

    /// - Parameter retries: How often one batch is sent again. Nil is for ever.
    package init(retries: Int?) { self.retries = retries }

    func decide(_ answer: CollectorAnswer, retriesMade: Int) -> Decision {
        func said(_ code: Int, _ body: String) -> String { "it answered \(code)" + (body.isEmpty ? "" : " '\(body)'") }
        return switch answer {
        case .status(200..<300, _, _): .delivered
        case .status(413, _, _): .halve
        case .status(let code, let retryAfter, let body) where code == 408 || code == 429 || (500..<600).contains(code):
            retry(said(code, body), retriesMade: retriesMade, notBefore: retryAfter)
        case .status(let code, _, _) where (300..<400).contains(code):
            .giveUp(reason: "it answered \(code), and redirects are not followed")
        case .status(let code, _, let body): .giveUp(reason: said(code, body))
        case .lost(let reason): retry(reason, retriesMade: retriesMade, notBefore: .zero)
        case .unusable(let reason): .giveUp(reason: reason)
        }
    }

    private func retry(_ reason: String, retriesMade: Int, notBefore: Duration) -> Decision {
        if let retries, retriesMade >= retries {
            return .giveUp(reason: retries == 0 ? reason : "\(reason), on the last of \(retries + 1) tries")
        }
        guard notBefore <= Self.longestRetryAfter || retries == nil else {
            return .giveUp(reason: "\(reason) and asked for a wait of \(notBefore.components.seconds) seconds")
        }
        // The jitter keeps forwarders that failed together from coming back together.
        let backoff = Self.backoff.wait(afterFailures: retriesMade + 1) * .random(in: 0.75...1)
        return .retry(after: max(backoff, min(notBefore, .seconds(86_400))), reason: reason)
    }
}
