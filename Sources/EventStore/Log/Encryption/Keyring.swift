/// One handle's keys: the user's, and the data keys that it has unwrapped so far. It decides what each file may be.
///
/// | the handle has | a plain file | an encrypted file |
/// | --- | --- | --- |
/// | no key | is read | is refused |
/// | the key | is refused, since anybody can make one | is read |
/// | another key | is refused | is refused |
///
/// A lenient keyring refuses nothing. It reads plain files, and the outlines of those that it cannot decrypt.
final class Keyring: Sendable {
    /// What new files are encrypted under.
    struct Current: Sendable {
        let keys: DataKeys
        let wrapping: Wrapping
    }

    private struct State {
        /// There are two while the key is being changed.
        var userKeys: [EncryptionKey]
        /// It holds nil for a recipe of another key.
        var wrappings: [Wrapping.Recipe: Wrapping?] = [:]
        var known: [Int: DataKeys] = [:]
        var current: Current?
    }

    /// For a plain store.
    static let none = Keyring(nil)

    /// Each recipe may cost a stretching, so forged files must not be able to ask for any number of them.
    private static var mostRecipes: Int { 16 }

    let hasKey: Bool
    let isLenient: Bool
    private let state: Guarded<State>
    /// Set for a decryption, which reads under the keys and writes without them.
    private let writesPlain: Bool

    init(_ key: EncryptionKey?, isLenient: Bool = false) {
        hasKey = key != nil
        self.isLenient = isLenient
        writesPlain = false
        state = Guarded(State(userKeys: key.map { [$0] } ?? []))
    }

    private init(_ other: Keyring, isLenient: Bool, writesPlain: Bool, keepsDataKeys: Bool) {
        hasKey = other.hasKey
        self.isLenient = isLenient
        self.writesPlain = writesPlain
        state = Guarded(other.state.withLock { $0 })
        if !keepsDataKeys { forgetDataKeys() }
    }

    /// For a store that is being converted, and so has files of both kinds.
    func mixed(writingPlain: Bool = false) -> Keyring {
        Keyring(self, isLenient: true, writesPlain: writingPlain, keepsDataKeys: true)
    }

    var strict: Keyring { Keyring(self, isLenient: false, writesPlain: false, keepsDataKeys: true) }

    /// The same user's key for an archive or a backup, whose data keys may be others.
    func forAnotherStore(isLenient: Bool) -> Keyring {
        Keyring(self, isLenient: isLenient, writesPlain: false, keepsDataKeys: false)
    }

    // MARK: Writing

    /// The newest keys that it has met. Nil if new files are plain.
    var current: Current? { hasKey && !writesPlain ? state.withLock { $0.current } : nil }

    /// New keys for a store that has none. They count once a segment that has them is opened.
    func makeKeys(numbered number: Int) throws -> Current? {
        guard let key = state.withLock({ $0.userKeys.last }) else { return nil }
        // A cache takes its shared log's recipe, so that a passphrase is stretched once for both.
        let wrapping = try state.withLock { $0.wrappings.values.compactMap { $0 }.first } ?? add(Wrapping(key))
        return Current(keys: .random(numbered: number, from: key.suite), wrapping: wrapping)
    }

    /// A new data key to follow the present one. Nil if there is none.
    func nextKeys(in epoch: Epoch, wrappedBy wrapping: Wrapping? = nil) -> Current? {
        current.map { present in
            let number = max(epoch.number, present.keys.number + 1)
            return Current(
                keys: .random(numbered: number, after: present.keys, from: present.keys.suite),
                wrapping: wrapping ?? present.wrapping)
        }
    }

    @discardableResult func add(_ wrapping: Wrapping) -> Wrapping {
        state.withLock { $0.wrappings[wrapping.recipe] = wrapping }
        return wrapping
    }

    /// Accepts another user's key beside the present one.
    func add(_ key: EncryptionKey) {
        state.withLock { state in
            state.userKeys.append(key)
            state.wrappings = state.wrappings.filter { $0.value != nil }
        }
    }

    func forgetDataKeys() {
        state.withLock { state in
            state.known = [:]
            state.current = nil
        }
    }

    /// Forgets every other user's key.
    func keepOnly(_ key: EncryptionKey) {
        state.withLock { state in
            state.userKeys = [key]
            state.wrappings = state.wrappings.filter { $0.value?.key.secret === key.secret }
        }
    }

    // MARK: Reading

    /// Nil if the slot is of another key.
    func wrapping(of slot: KeySlot) throws -> Wrapping? {
        // Other threads wait for a passphrase to be stretched, and do not stretch it too.
        try state.withLock { state in
            if let known = state.wrappings[slot.recipe] { return known }
            guard state.wrappings.count < Self.mostRecipes else { return nil }
            var found: Wrapping?
            for key in state.userKeys.reversed() where found == nil {
                found = try Wrapping.following(slot.recipe, from: key)
            }
            state.wrappings[slot.recipe] = .some(found)
            return found
        }
    }

    /// The contents of those slots that it can unwrap. It remembers their keys.
    func unwrap(_ slots: [KeySlot]) throws -> [KeySlot.Contents] {
        try slots.enumerated().compactMap { index, slot in
            guard !slots[..<index].contains(slot), let wrapping = try wrapping(of: slot),
                let contents = slot.unwrapped(by: wrapping)
            else {
                return nil
            }
            state.withLock { state in
                state.known[contents.keys.number] = contents.keys
                guard contents.keys.number > state.current?.keys.number ?? -1 else { return }
                state.current = Current(keys: contents.keys, wrapping: wrapping)
            }
            return contents
        }
    }

    func access(to start: SegmentStart) throws -> FrameAccess {
        guard start.header.isEncrypted else { return hasKey && !isLenient ? .refused : .plain }
        return try key(among: start.slots.compactMap { $0 }, opening: start).map(FrameAccess.key)
            ?? (isLenient ? .outline : .refused)
    }

    /// Nil unless one of the slots was made for this header.
    func key(among slots: [KeySlot], opening start: SegmentStart) throws -> FrameKey? {
        let contents = try unwrap(slots).first { contents in
            start.headerBytes.withUnsafeBytes { contents.keys.digest(ofHeader: $0) == contents.headerDigest }
        }
        return contents.map { FrameKey($0.keys, salt: $0.salt) }
    }

    /// For a file whose header is damaged.
    func access(toStray frame: FrameHeader?) -> FrameAccess {
        guard frame?.protection == .encrypted else { return hasKey && !isLenient ? .refused : .plain }
        return hasKey ? .anyOf(state.withLock { Array($0.known.values) }) : isLenient ? .outline : .refused
    }

    /// Throws unless the handle's key, or its lack of one, fits a store or a shared log.
    ///
    /// - Parameter slots: Its newest intact ones. Nil if it is plain.
    func requireFit(for slots: [KeySlot]?, of name: String, isShared: Bool = false) throws {
        guard let slots else {
            guard hasKey else { return }
            throw EventStoreError(.notEncrypted, "\(name) is not encrypted, so it takes no key.", remedy: .encrypt)
        }
        let wanted = slots.first?.recipe.cost == nil ? "key" : "passphrase"
        guard let given = state.withLock({ $0.userKeys.first }) else {
            throw EventStoreError(
                .missingKey,
                "\(name) is encrypted, and its key\(wanted == "key" ? "" : ", a passphrase,") was not given.",
                remedy: wanted == "key" ? .giveKey : .givePassphrase)
        }
        guard !slots.isEmpty, try slots.allSatisfy({ try wrapping(of: $0) == nil }) else { return }
        let hint =
            given.description == wanted
            ? "" : " Its key is a \(wanted == "key" ? "random one" : wanted), and a \(given) was given."
        let cause =
            state.withLock { $0.current == nil }
            ? "This is the wrong key for \(name)."
            : isShared
                ? "This store's key does not open \(name). If that key has been changed, change this store's to it too."
                : "The key of \(name) has been changed, so this is now the wrong key."
        throw EventStoreError(.wrongKey, "\(cause)\(hint) Nothing was changed.")
    }
}
