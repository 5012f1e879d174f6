import EventAnalytics
import EventFormats
import EventStoreBase
import EventStoreCommandLine
import TodologHTTP

/// A collector at an HTTP or HTTPS address. Its messages never hold the address or the token, which may be secrets.
final class HTTPCollector: Collector {
    private let client: OpaquePointer

    /// The libcurl errors that a later try may not meet: names, connections, time-outs and broken transfers.
    private static let passingErrors: Set<Int32> = [5, 6, 7, 16, 18, 28, 35, 52, 55, 56, 92]

    init(url: String, token: String?, timeout: Duration) throws {
        let scheme = url.splitOnce(at: ":")
        guard let scheme, ["http", "https"].contains(scheme.before.lowercased()), scheme.after.hasPrefix("//"),
            scheme.after.count > 2, url.utf8.allSatisfy({ $0 > 0x20 })
        else {
            throw Failure("the URL must look like https://example.com/events or http://localhost:8080, with no spaces")
        }
        guard token?.utf8.allSatisfy({ (0x20..<0x7F).contains($0) }) != false else {
            throw Failure("$TODOLOG_FORWARD_TOKEN holds a line break or another character that a header cannot")
        }
        guard let client = http_open(url, max(1, Int(timeout.microseconds / 1000)), Environment["SSL_CERT_FILE"]) else {
            throw Failure("forward needs libcurl, which did not load; on Debian, install libcurl4", code: .unavailable)
        }
        self.client = client

        // An empty Expect stops libcurl from waiting for leave to send a large body.
        var headers = ["Content-Type: application/cloudevents-batch+json; charset=utf-8", "Expect:"]
        headers.append("User-Agent: todolog/\(Program.todolog.version)")
        if let token { headers.append("Authorization: Bearer \(token)") }
        guard headers.allSatisfy({ http_add_header(client, $0) }) else {
            throw Failure("libcurl is out of memory", code: .unavailable)
        }
    }

    deinit { http_close(client) }

    func post(_ batch: Bytes) -> CollectorAnswer {
        let result = http_post(client, batch.baseAddress, batch.count)
        // A collector may refuse a batch by its length and hang up while the rest is still being sent.
        if result.error == 0 || result.status >= 300 {
            return .status(result.status, retryAfter: .seconds(result.retry_after_seconds))
        }
        let reason = String(cString: result.reason)
        return Self.passingErrors.contains(result.error) ? .lost(reason: reason) : .unusable(reason: reason)
    }
}
