import EventStore

extension Secrets {
    private static var stripe: Int { 32 }

    /// The secrets of one stretch of positions, as far as a view has shown it.
    private struct Stripe: Codable {
        var through: Int
        var secrets = Secrets()
    }

    /// Reads the secrets as a question does: from lent cache files, which it extends over newer events and saves again.
    init(fromCachesOf view: LogView) throws {
        self.init()
        // There is room for only a few files, so that older ones have to go.
        let cache = LentCache(of: view, leastAllowance: 6 * 4096)
        let cut = try view.firstPosition - 1
        for first in stride(from: 1, through: view.position, by: Self.stripe) {
            let last = min(first + Self.stripe - 1, view.position)
            let found = try Self.stripe(first...last, of: view, in: cache).secrets
            append(from: found) { $0 > cut && $0 <= last }
        }
    }

    private static func stripe(_ positions: ClosedRange<Int>, of view: LogView, in cache: LentCache) throws -> Stripe {
        let name = "secret\(positions.lowerBound)"
        let saved = cache.load(name, number: positions.lowerBound) { bytes, _ in
            try StateCoding.decode(Stripe.self, from: bytes)
        }
        var stripe = saved ?? Stripe(through: positions.lowerBound - 1)
        guard stripe.through < positions.upperBound else { return stripe }
        let start = max(stripe.through, try view.firstPosition - 1)
        for event in try view.events(.all.after(start).through(positions.upperBound)) where !event.isErased {
            stripe.secrets.apply(AnyEvent(), event)
        }
        stripe.through = positions.upperBound
        try StateCoding.encode(stripe).bytes.withUnsafeBytes { cache.save($0, as: name, number: positions.lowerBound) }
        return stripe
    }
}
