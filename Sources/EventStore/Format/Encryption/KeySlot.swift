/// The random keys that encrypt a store. The user's key only wraps these.
struct DataKeys: Sendable {
    /// The epoch in which `data` was made, so the highest is the newest. On a shared log it is a message's number.
    let number: Int
    /// For whatever holds events. Changing the user's key starts a new one.
    let data: Secret
    /// For the list of dependants and the names of files, which outlast a change of the user's key.
    let lasting: Secret
    let suite: any CipherSuite

    /// New keys, which keep the lasting one of any earlier ones.
    static func random(numbered number: Int, after earlier: DataKeys? = nil, from suite: any CipherSuite) -> DataKeys {
        DataKeys(
            number: number, data: Secret(fill: suite.randomize),
            lasting: earlier?.lasting ?? Secret(fill: suite.randomize),
            suite: suite)
    }

    /// Binds a slot to the header that it stands in, without making it useless if that is damaged.
    func digest(ofHeader header: Bytes) -> Salt {
        Salt(startOf: suite.derive(from: data, salt: header, purpose: "header"))
    }
}

/// A user's key, made ready to wrap data keys.
final class Wrapping: Sendable {
    /// How it follows from the user's key. All segments of a store have the same, so a passphrase is stretched once.
    struct Recipe: Hashable, Sendable {
        /// At the highest, stretching takes a gigabyte. That bounds what a forged file can ask for.
        static var costs: ClosedRange<Int> { 1...20 }

        /// Nil for a random key, which needs no stretching.
        let cost: Int?
        let salt: Salt
        /// Tells a wrong key from a slot that has been changed.
        let check: Salt
    }

    let recipe: Recipe
    let key: EncryptionKey
    fileprivate let cipher: any Cipher

    /// With a new salt.
    convenience init(_ key: EncryptionKey) throws {
        try self.init(key, cost: key.cost, salt: Salt(randomFrom: key.suite))
    }

    /// Nil if the recipe is of another key.
    static func following(_ recipe: Recipe, from key: EncryptionKey) throws -> Wrapping? {
        guard (recipe.cost == nil) == (key.cost == nil) else { return nil }
        let wrapping = try Wrapping(key, cost: recipe.cost, salt: recipe.salt)
        return wrapping.recipe == recipe ? wrapping : nil
    }

    private init(_ key: EncryptionKey, cost: Int?, salt: Salt) throws {
        let suite = key.suite
        let root =
            try cost.map { cost in try salt.withBytes { try suite.stretch(key.secret, salt: $0, cost: cost) } }
            ?? key.secret
        func derive(_ purpose: String) -> Secret {
            salt.withBytes { suite.derive(from: root, salt: $0, purpose: purpose) }
        }
        self.key = key
        recipe = Recipe(cost: cost, salt: salt, check: Salt(startOf: derive("check")))
        cipher = suite.cipher(for: derive("wrapping"))
    }
}

/// A store's data keys, wrapped by the user's key. An encrypted segment has two of these after its header.
///
/// They are the same, so that damage to one loses nothing, except while the user's key is being changed.
struct KeySlot: Equatable, Sendable {
    /// What is wrapped.
    struct Contents {
        let keys: DataKeys
        /// With the data key, it gives the key of this segment's frames.
        let salt: Salt
        let headerDigest: Salt

        /// Whether both give one file's frames the same key.
        func opensSame(as other: Contents) -> Bool {
            let probes = [self, other].map { contents in salt.withBytes(contents.keys.digest) }
            return probes[0] == probes[1] && salt == other.salt && headerDigest == other.headerDigest
        }
    }

    static var size: Int { 4 + 2 * Salt.size + Nonce.size + contentsSize + Nonce.tagSize + 4 }
    private static var contentsSize: Int { 8 + 2 * Secret.keySize + 2 * Salt.size }

    let recipe: Wrapping.Recipe
    /// As it is stored.
    let bytes: [UInt8]

    init(_ contents: Contents, wrappedBy wrapping: Wrapping) {
        let text = Secret(count: Self.contentsSize) { room in
            var filled = 0
            func put(_ part: Bytes) {
                room.part(from: filled, count: part.count).copyMemory(from: part)
                filled += part.count
            }
            withUnsafeBytes(of: UInt64(contents.keys.number).littleEndian, put)
            contents.keys.data.withBytes(put)
            contents.keys.lasting.withBytes(put)
            contents.salt.withBytes(put)
            contents.headerDigest.withBytes(put)
        }
        let nonce = Nonce(randomFrom: wrapping.key.suite)
        var output = ByteBuffer(capacity: Self.size)
        output.append(u32: wrapping.recipe.cost ?? 0)
        wrapping.recipe.salt.write(to: &output)
        wrapping.recipe.check.write(to: &output)
        nonce.write(to: &output)
        text.withBytes { wrapping.cipher.append($0, nonce: nonce, to: &output) }
        output.append(littleEndian: XXHash.checksum(output.bytes))
        recipe = wrapping.recipe
        bytes = Array(output.bytes)
    }

    /// Nil if the bytes are damaged.
    init?(_ stored: Bytes) {
        guard stored.count == Self.size else { return nil }
        var reader = ByteReader(stored)
        var trailer = ByteReader(stored.part(from: Self.size - 4))
        guard (try? trailer.read()) == XXHash.checksum(stored.part(from: 0, count: Self.size - 4)),
            let cost = try? reader.u32(), cost == 0 || Wrapping.Recipe.costs.contains(cost),
            let salt = try? Salt(&reader), let check = try? Salt(&reader)
        else { return nil }
        recipe = Wrapping.Recipe(cost: cost == 0 ? nil : cost, salt: salt, check: check)
        bytes = Array(stored)
    }

    /// Nil if the slot has been changed since that wrapping made it.
    func unwrapped(by wrapping: Wrapping) -> Contents? {
        try? bytes.withUnsafeBytes { stored in
            var reader = ByteReader(stored.part(from: 4 + 2 * Salt.size))
            let nonce = try Nonce(&reader)
            let wrapped = try reader.bytes(Self.contentsSize + Nonce.tagSize)
            let text = try Secret(count: Self.contentsSize) { room in
                guard wrapping.cipher.decrypt(wrapped, nonce: nonce, context: .none, into: room) else {
                    throw Malformed()
                }
            }
            return try text.withBytes { text in
                var reader = ByteReader(text)
                let keys = DataKeys(
                    number: try reader.u64(), data: Secret(copying: try reader.bytes(Secret.keySize)),
                    lasting: Secret(copying: try reader.bytes(Secret.keySize)), suite: wrapping.key.suite)
                return Contents(keys: keys, salt: try Salt(&reader), headerDigest: try Salt(&reader))
            }
        }
    }
}
