/// Turns messages into the bytes that a shared log holds, and back. With a key, the server can read none of them.
final class MessageCipher: Sendable {
    private let log: any SharedLog
    private let keyring: Keyring
    /// The log's keys as they were last fetched, and the cache's epoch when they were last known to be the latest.
    private let state = Guarded<(keys: MessageKeys?, epoch: Epoch?)>((nil, nil))

    init(for log: any SharedLog, keyring: Keyring) {
        self.log = log
        self.keyring = keyring
    }

    var hasKey: Bool { keyring.hasKey }

    /// A change of the key moves every cache's epoch. If another handle has written that, this one has yet to fetch the key.
    func notice(_ epoch: Epoch) {
        state.withLock { if $0.epoch != epoch { $0 = ($0.epoch == nil ? $0.keys : nil, epoch) } }
    }

    /// The keys for new messages, with one more if the message of this number is to change the key. Nil for a plain log.
    func keys(for sequence: Int, rekeyingTo wrapping: Wrapping? = nil, by deadline: Deadline) throws -> MessageKeys? {
        guard keyring.hasKey else { return nil }
        let earlier = sequence == 1 ? nil : try keys(by: deadline)
        if let earlier, wrapping == nil { return earlier }
        return try (wrapping ?? keyring.makeKeys(numbered: 0)?.wrapping).map {
            MessageKeys(after: earlier, at: sequence, wrapping: $0)
        }
    }

    func encode(_ message: SharedMessage, under keys: MessageKeys?) -> StoredMessage {
        var encoded = message.encoded()
        if let keys {
            let isFirst = message.prologue != nil
            let brings = keys.latest.number == message.sequence || isFirst && keys.latest.number < message.sequence
            encoded = EncryptedMessage.encode(encoded.bytes, under: keys, bringing: brings ? keys.wrapping : nil)
        }
        return StoredMessage(sequence: message.sequence, bytes: Array(encoded.bytes))
    }

    func decode(_ stored: StoredMessage, by deadline: Deadline) throws -> SharedMessage {
        let sequence = stored.sequence
        guard let encrypted = EncryptedMessage(stored.bytes) else {
            let message = try SharedMessage(parsing: stored.bytes, sequence: sequence, of: log.name)
            guard keyring.hasKey else { return message }
            guard sequence > 1, message.prologue == nil else {
                throw EventStoreError(.notEncrypted, "\(log.name) is not encrypted, so it takes no key.")
            }
            throw SharedMessage.damage(at: sequence, of: log.name)
        }
        if !keyring.hasKey { try keyring.requireFit(for: [encrypted.slot].compactMap { $0 }, of: log.name) }
        guard
            let plain = encrypted.decrypted(
                with: try keys(including: encrypted.keySequence, by: deadline), as: sequence)
        else {
            throw SharedMessage.damage(at: sequence, of: log.name)
        }
        return try SharedMessage(parsing: plain, sequence: sequence, of: log.name)
    }

    /// The keys that it knows, or else those that the log's last message leads to.
    func keys(including number: Int = 1, by deadline: Deadline) throws -> MessageKeys {
        if let known = state.withLock({ $0.keys }), known.latest.number >= number { return known }
        func fetch(_ sequence: Int) throws -> EncryptedMessage {
            let stored = try log.fetchSome(from: sequence, count: 1, within: deadline.attemptLimit)[0]
            guard let message = EncryptedMessage(stored.bytes) else {
                throw SharedMessage.damage(at: stored.sequence, of: log.name)
            }
            return message
        }
        let last = try log.lastSequence(creatingIfMissing: false, within: deadline.attemptLimit)
        guard last >= number else { throw Outage("it ends before message \(number), which brought a key") }
        let keySequence = try min(max(fetch(last).keySequence, number), last)
        let bringer = try fetch(keySequence)
        // The key has been changed since the first of these calls.
        guard bringer.keySequence <= keySequence else { return try keys(including: bringer.keySequence, by: deadline) }
        if let slot = bringer.slot { try keyring.requireFit(for: [slot], of: log.name, isShared: true) }
        guard let wrapping = try bringer.slot.flatMap(keyring.wrapping), let keys = bringer.keys(unwrappedBy: wrapping),
            keys.latest.number == keySequence
        else { throw SharedMessage.damage(at: keySequence, of: log.name) }
        state.withLock { if $0.keys?.latest.number ?? 0 < keySequence { $0.keys = keys } }
        return keys
    }
}

extension SharedLog {
    /// Gives at least one message, for a caller that has reason to expect one.
    func fetchSome(from first: Int, count: Int, within limit: Duration) throws -> [StoredMessage] {
        let found = try fetch(from: first, count: count, within: limit)
        guard !found.isEmpty else { throw Outage("it has no message \(first)") }
        return found
    }
}
