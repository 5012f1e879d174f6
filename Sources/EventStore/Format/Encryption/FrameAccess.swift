/// What one handle can make of one file's frames.
enum FrameAccess: Sendable {
    case plain
    case key(FrameKey)
    /// The file is encrypted, and the handle checks and copies it without a key. It sees the frames' outlines.
    case outline
    /// The file's header is damaged, so each frame's own salt is tried with these keys.
    case anyOf([DataKeys])
    /// The file does not go with the handle's key, or with its lack of one. No frame of it is intact.
    case refused

    /// Nil for plain frames.
    var key: FrameKey? { if case .key(let key) = self { key } else { nil } }

    var isRefused: Bool { if case .refused = self { true } else { false } }

    /// The frame as the rest of the engine reads it. One that is not what this file should hold is not intact.
    @inline(__always) func open(_ stored: Frame, at offset: Int) -> Frame {
        if case .plain = self, stored.header.protection == .none { return stored }
        return decrypted(stored, at: offset) ?? Frame(header: stored.header.unreadable, body: .none, owner: .empty)
    }

    private func decrypted(_ stored: Frame, at offset: Int) -> Frame? {
        switch self {
        case .plain, .refused:
            return nil
        case .key(let key):
            return key.decrypt(stored, at: offset)
        case .anyOf(let candidates):
            guard let salt = EncryptedEnvelope(stored)?.salt else { return nil }
            return candidates.lazy.compactMap { FrameKey($0, salt: salt).decrypt(stored, at: offset) }.first
        case .outline:
            let header = stored.header
            guard let parts = EncryptedEnvelope(stored), header.envelope.matches(stored.envelope),
                stored.payload.isEmpty || header.payload.matches(stored.payload)
            else { return nil }
            return Frame(
                header: header.opened(
                    .outline, envelopeCount: parts.outline.count, payloadCount: header.payload.storedCount),
                envelope: parts.outline, payload: stored.payload, owners: stored.owners)
        }
    }
}
