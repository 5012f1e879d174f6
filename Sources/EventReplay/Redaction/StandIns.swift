/// The one stand-in of each text in a session, wherever that text stands.
///
/// A survey first learns which texts must stay and which disguise the others need. Only then are stand-ins given out.
final class StandIns {
    typealias Reason = Redaction.Kept.Reason

    /// Stand-ins follow from a keyed hash of their texts. The key is never written down, so a guess cannot be checked.
    struct Key {
        private let words = [UInt64.random(in: .min ... .max), UInt64.random(in: .min ... .max)]

        func dice(for text: String, attempt: Int = 0) -> SplitMix {
            var hasher = Hasher()
            hasher.combine(words)
            hasher.combine(text)
            hasher.combine(attempt)
            return SplitMix(state: UInt64(truncatingIfNeeded: hasher.finalize()))
        }
    }

    let numbers: NumberStandIns
    private let key: Key

    /// Whether every text keeps its shape, for a failure that depends on a length or on punctuation.
    private let keepsShapes: Bool

    private var met: Set<String> = []
    /// The last twelve digits of the UUIDs among them. They rule out an id before it has been spelled.
    private(set) var uuidEndings: Set<UInt64> = []
    private var kept: [String: Reason] = [:]
    private var disguises: [String: Disguise] = [:]
    private var given: [String: String] = [:]
    private var linked: Set<String> = []
    private var taken: Set<String> = []

    init(key: Key, conceding concessions: Concessions) {
        self.key = key
        keepsShapes = concessions.keepsShapes
        numbers = NumberStandIns(key: key, needed: concessions.numbers)
    }

    // MARK: The survey

    func meet(_ text: String) {
        guard met.insert(Self.identity(of: text)).inserted else { return }
        if text.isUUID, let ending = UInt64(text.suffix(12), radix: 16) { uuidEndings.insert(ending) }
        if text.isTime { keep(text, as: .time) }
    }

    func hasMet(_ text: String) -> Bool { met.contains(Self.identity(of: text)) }

    func keep(_ text: String, as reason: Reason) {
        // That a type needs a value says more than that the same word is a key somewhere.
        if kept[Self.identity(of: text), default: .key] == .key { kept[Self.identity(of: text)] = reason }
    }

    func stays(_ text: String) -> Bool { kept[Self.identity(of: text)] != nil || text.isBlank }

    func require(_ disguise: Disguise, for text: String) { disguises[text] = disguise }

    /// A stand-in to try on a type, in the given disguise or else in the one that the text has so far.
    func draft(for text: String, in disguise: Disguise? = nil, attempt: Int = 0) -> String {
        var dice = key.dice(for: Self.identity(of: text), attempt: attempt)
        return (disguise ?? disguises[text] ?? .word).standIn(for: text, dice: &dice)
    }

    // MARK: Giving out

    /// What takes the text's place. For one that stays, that is the text itself.
    func standIn(for text: String) -> String {
        guard !stays(text) else { return text }
        let standIn = given[Self.identity(of: text)] ?? drawUnused(for: text)
        return text.isUUID && standIn.isUUID ? text.matchingCase(of: standIn) : standIn
    }

    /// Why the stand-in gives something of the text away, if it does.
    func reasonToList(_ text: String) -> Reason? {
        if let reason = kept[Self.identity(of: text)] { return reason }
        if given[text] == text { return .madeByServers }
        return !text.isBlank && (disguises[text] != nil || keepsShapes && !text.isUUID) ? .shape : nil
    }

    /// The parts of the text that its stand-in repeats, because the type needs them.
    func remains(of text: String) -> [String] { disguises[text]?.remains(of: text) ?? [] }

    /// The servers made `new` where they once made `old`, so a later input that speaks of `old` must speak of `new`.
    func link(_ old: String, to new: String) {
        guard hasMet(old), !stays(old), given[Self.identity(of: old)] == nil,
            taken.insert(Self.identity(of: new)).inserted
        else { return }
        given[Self.identity(of: old)] = new
        linked.insert(old)
    }

    /// Whether the servers have made the text's stand-in.
    func isLinked(_ text: String) -> Bool { linked.contains(text) }

    private func drawUnused(for text: String) -> String {
        var attempt = 0
        while true {
            // Short shapes run out, and punctuation alone has none but its own.
            let usual = disguises[text] ?? (keepsShapes && !text.isUUID ? .shape : .word)
            let standIn = draft(for: text, in: attempt < 100 ? usual : .word, attempt: attempt)
            if !hasMet(standIn), taken.insert(Self.identity(of: standIn)).inserted {
                given[Self.identity(of: text)] = standIn
                return standIn
            }
            attempt += 1
        }
    }

    /// A UUID is the same in either case, and an app often holds it in both.
    private static func identity(of text: String) -> String { text.isUUID ? text.uuid(inLowerCase: true) : text }
}
