/// A message as the server of an encrypted log holds it. docs/format.md has the layout.
///
/// The first message brings the log's data key, wrapped by the user's. Each change of the key brings a new one, with all earlier
/// ones under that. Every message names the one that brought its key, so the last message leads to all keys. If a prune
/// removes that one, the first that is left brings them in its place.
struct EncryptedMessage {
    private static var format: Int { 4 }

    /// The number of the message that brought its key.
    let keySequence: Int
    /// Set if this one does.
    let slot: KeySlot?
    /// The earlier keys, and the message. Each is encrypted as a file is.
    private let earlierKeys: [UInt8]
    private let text: [UInt8]

    /// Nil unless the bytes are an encrypted message.
    init?(_ bytes: [UInt8]) {
        let parsed = try? bytes.withUnsafeBytes { bytes -> EncryptedMessage? in
            guard FileKind.format(of: bytes) == Self.format else { return nil }
            return try FileKind.message.parse(bytes, from: "") { reader in
                EncryptedMessage(
                    keySequence: try reader.u64(), slot: KeySlot(try reader.bytes(reader.u32())),
                    earlierKeys: Array(try reader.bytes(reader.u32())), text: Array(reader.rest))
            }
        }
        guard let parsed else { return nil }
        self = parsed
    }

    private init(keySequence: Int, slot: KeySlot?, earlierKeys: [UInt8], text: [UInt8]) {
        self.keySequence = keySequence
        self.slot = slot
        self.earlierKeys = earlierKeys
        self.text = text
    }

    /// - Parameter bringing: Set if the message brings the last of the keys.
    static func encode(_ plain: Bytes, under keys: MessageKeys, bringing wrapping: Wrapping? = nil) -> ByteBuffer {
        FileKind.message.record(format: format) { output in
            let latest = keys.latest
            output.append(u64: latest.number)
            var slot: [UInt8] = []
            var earlier = ByteBuffer()
            if let wrapping {
                let unused = Salt(randomFrom: latest.suite)
                slot = KeySlot(.init(keys: latest, salt: unused, headerDigest: unused), wrappedBy: wrapping).bytes
                keys.encodedEarlier.withBytes { latest.fileKey.encrypt($0, to: &earlier) }
            }
            output.append(u32: slot.count)
            output.append(contentsOf: slot)
            output.append(u32: earlier.count)
            output.append(earlier.bytes)
            latest.fileKey.encrypt(plain, to: &output)
        }
    }

    /// All keys up to the one that this message brings. Nil if it has been changed.
    func keys(unwrappedBy wrapping: Wrapping) -> MessageKeys? {
        guard let latest = slot?.unwrapped(by: wrapping)?.keys, latest.number == keySequence,
            var earlier = earlierKeys.withUnsafeBytes(latest.fileKey.decrypt)
        else { return nil }
        defer { earlier.withUnsafeMutableBytes(System.wipe) }
        return try? earlier.withUnsafeBytes { try MessageKeys(latest, wrapping: wrapping, earlier: $0) }
    }

    /// Nil if it is under a key that had been replaced before its place, and so may have leaked. A revision puts it under a later one.
    func decrypted(with keys: MessageKeys, as sequence: Int) -> [UInt8]? {
        guard let key = keys.all.first(where: { $0.number == keySequence }),
            !keys.all.contains(where: { $0.number > keySequence && $0.number <= sequence })
        else { return nil }
        return text.withUnsafeBytes(key.fileKey.decrypt)
    }
}

/// The data keys of a shared log. Each is numbered as the message that brought it.
struct MessageKeys: Sendable {
    private static var entrySize: Int { 8 + Secret.keySize }

    /// Oldest first.
    let all: [DataKeys]
    /// What wraps the latest.
    let wrapping: Wrapping

    var latest: DataKeys { all[all.count - 1] }

    /// With one more, which a message of this number is to bring.
    init(after earlier: MessageKeys?, at sequence: Int, wrapping: Wrapping) {
        all = (earlier?.all ?? []) + [.random(numbered: sequence, from: wrapping.key.suite)]
        self.wrapping = wrapping
    }

    fileprivate init(_ latest: DataKeys, wrapping: Wrapping, earlier: Bytes) throws {
        var reader = ByteReader(earlier)
        var all: [DataKeys] = []
        while !reader.rest.isEmpty {
            all.append(
                DataKeys(
                    number: try reader.u64(), data: Secret(copying: try reader.bytes(Secret.keySize)),
                    lasting: latest.lasting,
                    suite: latest.suite))
        }
        self.all = all + [latest]
        self.wrapping = wrapping
    }

    fileprivate var encodedEarlier: Secret {
        Secret(count: (all.count - 1) * Self.entrySize) { room in
            for (index, keys) in all.dropLast().enumerated() {
                room.storeBytes(
                    of: UInt64(keys.number).littleEndian, toByteOffset: index * Self.entrySize, as: UInt64.self)
                keys.data.withBytes(room.part(from: index * Self.entrySize + 8, count: Secret.keySize).copyMemory)
            }
        }
    }
}

extension DataKeys {
    var fileKey: FileKey { FileKey(secret: data, suite: suite) }
}
