import EventAnalytics
import EventFormats
import EventStoreBase
import EventStoreCommandLine
import TodologHTTP

/// A collector at an HTTP or HTTPS address. Its messages never hold the address or the token, which may be secrets.
final class HTTPCollector: Collector {
    private let client: OpaquePointer
    /// What a collector's answer may repeat, and no message may.
    private let secrets: [String]

    /// The libcurl errors that a later try may not meet: names, connections, time-outs and broken transfers.
    private static let passingErrors: Set<Int32> = [5, 6, 7, 16, 18, 28, 35, 52, 55, 56, 92]

    /// - Parameter given: Lines such as `X-Key: 7`. Each replaces any of ours that has its name.
    init(url: String, token: String?, headers given: [String], isSingle: Bool, timeout: Duration) throws {
        let scheme = url.splitOnce(at: ":")
        guard let scheme, ["http", "https"].contains(scheme.before.lowercased()), scheme.after.hasPrefix("//"),
            scheme.after.count > 2, url.utf8.allSatisfy({ $0 > 0x20 })
        else {
            throw Failure("the URL must look like https://example.com/events or http://localhost:8080, with no spaces")
        }
        guard token?.utf8.allSatisfy({ (0x20..<0x7F).contains($0) }) != false else {
            throw Failure("$TODOLOG_FORWARD_TOKEN holds a line break or another character that a header cannot")
        }
        let own = try given.map(Self.header)
        let path = scheme.after.dropFirst(2).drop { $0 != "/" }.split { "/?&=".contains($0) }.map(String.init)
        let credentials: [String] =
            own.flatMap { [$0.value, $0.value.splitOnce(at: " ")?.after ?? ""] } + [token ?? ""]
        secrets = credentials.filter { $0.count >= 4 } + path.filter { $0.count >= 12 }
        guard let client = http_open(url, max(1, Int(timeout.microseconds / 1000)), Environment["SSL_CERT_FILE"]) else {
            throw Failure("forward needs libcurl, which did not load; on Debian, install libcurl4", code: .unavailable)
        }
        self.client = client

        // An empty Expect stops libcurl from waiting for leave to send a large body.
        var usual = [
            ("Content-Type", "application/cloudevents\(isSingle ? "" : "-batch")+json; charset=utf-8"), ("Expect", ""),
            ("User-Agent", "todolog/\(Program.todolog.version)"),
        ]
        if let token { usual.append(("Authorization", "Bearer \(token)")) }
        let headers = (usual.filter { name, _ in !own.contains { $0.name.lowercased() == name.lowercased() } } + own)
            .map { "\($0): \($1)" }
        guard headers.allSatisfy({ http_add_header(client, $0) }) else {
            throw Failure("libcurl is out of memory", code: .unavailable)
        }
    }

    deinit { http_close(client) }

    private static func header(_ line: String) throws -> (name: String, value: String) {
        guard let (name, value) = line.splitOnce(at: ":"), !name.isEmpty,
            name.allSatisfy({ $0.isASCII && ($0.isLetter || $0.isNumber || "-_.".contains($0)) }),
            value.utf8.allSatisfy({ (0x20..<0x7F).contains($0) })
        else { throw Failure("--header takes 'Name: value', in ASCII and on one line") }
        return (name, String(value.drop { $0 == " " }))
    }

    func post(_ batch: Bytes) -> CollectorAnswer {
        let result = http_post(client, batch.baseAddress, batch.count)
        // A collector may refuse a batch by its length and hang up while the rest is still being sent.
        if result.error == 0 || result.status >= 300 {
            let body = String(decoding: Bytes(start: result.body, count: result.body_length), as: UTF8.self)
            let words = secrets.reduce(body) { $0.replacing($1, with: "…") }.split(whereSeparator: \.isWhitespace)
            return .status(
                result.status, retryAfter: .seconds(result.retry_after_seconds),
                body: words.joined(separator: " ").shortened(to: 200))
        }
        let reason = String(cString: result.reason)
        return Self.passingErrors.contains(result.error) ? .lost(reason: reason) : .unusable(reason: reason)
    }
}
