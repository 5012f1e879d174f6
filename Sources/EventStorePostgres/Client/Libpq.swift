import EventStore
import EventStoreLibpq

/// libpq's calls. They are nil unless `Libpq.require` has returned.
var pq: es_libpq { Libpq.loaded.calls }

enum Libpq {
    fileprivate static let loaded: (calls: es_libpq, isWhole: Bool) = {
        var calls = es_libpq()
        let isWhole = es_libpq_load(&calls)
        return (calls, isWhole)
    }()

    /// Loads the library, and lets it check an address.
    static func require(for address: Address) throws {
        guard loaded.isWhole else {
            throw EventStoreError(
                .invalidInput, "A log in PostgreSQL needs libpq, which is not installed. On Debian: apt install libpq5")
        }
        var complaint: UnsafeMutablePointer<CChar>?
        pq.PQconninfoFree(pq.PQconninfoParse(address.uri, &complaint))
        guard let complaint else { return }
        defer { pq.PQfreemem(complaint) }
        // What it quotes may be the password.
        let reason = String(cString: complaint).prefix { $0.isLetter || $0 == " " || $0 == "-" }
        throw Address.mistake("is malformed: \(reason.split(separator: " ").joined(separator: " "))")
    }
}
