/// What the log keeps of a response that only reports state: enough for a replay to notice a difference.
///
/// Otherwise each look at a long list would copy it into the log.
///
/// ```swift
/// func report() throws -> Report? {
///     if case .statement(let lines) = self { try Report(of: lines) } else { nil }
/// }
/// ```
public struct Report: Hashable, Sendable {
    private let count: Int
    private let digest: UInt64
    /// Works out what an earlier release recorded for the same items, if that is another digest. A replay accepts either.
    package let former: (@Sendable () -> Report)?

    /// Sums up `items` by their number and a digest of their JSON. Their order matters, except in a `Set`. Personal
    /// values count as blank, so the digest gives none away, and outlasts their forgetting.
    public init(of items: some Collection & Encodable) throws {
        let json = try JSON(encoding: items).withoutPersonalValues
        self.init(count: items.count, digest: json.bytes.withUnsafeBytes { XXHash.hash($0) })
    }

    package init(count: Int, digest: UInt64, former: (@Sendable () -> Report)? = nil) {
        self.former = former
        self.count = count
        self.digest = digest
    }

    /// Whether both sum up the same items.
    public static func == (left: Report, right: Report) -> Bool {
        left.count == right.count && left.digest == right.digest
    }

    /// Hashes the digest.
    public func hash(into hasher: inout Hasher) { hasher.combine(digest) }

    package var json: JSON {
        let digits = String(digest, radix: 16)
        let padding = String(repeating: "0", count: 16 - digits.count)
        return JSON(validated: Array(#"{"count":\#(count),"digest":"\#(padding)\#(digits)"}"#.utf8))
    }
}
