/// The cryptography that the format uses. The engine has none of its own: `EventStoreEncryption` brings it with each key.
package protocol CipherSuite: Sendable {
    /// Fills the bytes from the system's generator.
    func randomize(_ bytes: UnsafeMutableRawBufferPointer)
    /// HKDF with SHA-256, for 32 bytes.
    func derive(from secret: Secret, salt: Bytes, purpose: String) -> Secret
    /// scrypt with N = 2^`cost`, r = 8 and p = 1, for 32 bytes.
    func stretch(_ passphrase: Secret, salt: Bytes, cost: Int) throws -> Secret
    /// AES-256-GCM.
    func cipher(for key: Secret) -> any Cipher
}

/// An authenticated cipher under one key. Any thread may use it.
package protocol Cipher: Sendable {
    /// Fills `output` with the encrypted text and then its tag.
    func encrypt(_ text: Bytes, nonce: Nonce, context: Bytes, into output: UnsafeMutableRawBufferPointer)
    /// False unless `encrypt` made `stored` with this nonce and context. Then `output` must not be used.
    func decrypt(_ stored: Bytes, nonce: Nonce, context: Bytes, into output: UnsafeMutableRawBufferPointer) -> Bool
}

extension Cipher {
    func append(_ text: Bytes, nonce: Nonce, context: Bytes = .none, to output: inout ByteBuffer) {
        output.append(atMost: text.count + Nonce.tagSize) { room in
            encrypt(text, nonce: nonce, context: context, into: room)
            return room.count
        }
    }
}

/// Bytes of a key or a passphrase. They are wiped when it goes, and no description or reflection shows them.
///
/// Sendable because it is filled once, before it is shared.
package final class Secret: @unchecked Sendable, CustomReflectable {
    package static var keySize: Int { 32 }

    private let storage: UnsafeMutableRawBufferPointer

    package init(count: Int = Secret.keySize, fill: (UnsafeMutableRawBufferPointer) throws -> Void) rethrows {
        storage = .allocate(byteCount: count, alignment: 16)
        try fill(storage)
    }

    package convenience init(copying bytes: Bytes) { self.init(count: bytes.count) { $0.copyMemory(from: bytes) } }

    deinit {
        System.wipe(storage)
        storage.deallocate()
    }

    package var customMirror: Mirror { Mirror(self, children: []) }

    package func withBytes<Result>(_ body: (Bytes) throws -> Result) rethrows -> Result {
        try withExtendedLifetime(self) { try body(Bytes(storage)) }
    }
}

/// The 96 bits that must never come twice under one key.
package struct Nonce: Hashable, Sendable {
    static var size: Int { 12 }
    /// What the cipher adds to each text.
    package static var tagSize: Int { 16 }

    private var low: UInt64 = 0
    private var high: UInt32 = 0

    /// All zeros, for a key that serves one file.
    static var zero: Nonce { Nonce() }

    private init() {}

    init(randomFrom suite: any CipherSuite) {
        withUnsafeMutableBytes(of: &self) { suite.randomize($0.part(from: 0, count: Self.size)) }
    }

    package init(_ reader: inout ByteReader) throws(Malformed) {
        low = try reader.read()
        high = try reader.read()
    }

    /// The nonce of one part of a frame or a file.
    func numbered(_ part: Int) -> Nonce {
        var own = self
        own.low ^= UInt64(part)
        return own
    }

    func write(to output: inout ByteBuffer) { withBytes { output.append($0) } }

    package func withBytes<Result>(_ body: (Bytes) -> Result) -> Result {
        withUnsafeBytes(of: (low.littleEndian, high.littleEndian)) { body($0.part(from: 0, count: Self.size)) }
    }
}

/// 128 bits that are no secret: a random salt, or the start of a keyed hash.
struct Salt: Hashable, Sendable {
    static var size: Int { 16 }

    private var bytes = SIMD16<UInt8>.zero

    init(randomFrom suite: any CipherSuite) { withUnsafeMutableBytes(of: &bytes, suite.randomize) }
    init(startOf hash: Secret) { bytes = hash.withBytes { $0.loadUnaligned(as: SIMD16<UInt8>.self) } }
    init(_ reader: inout ByteReader) throws(Malformed) {
        bytes = try reader.bytes(Self.size).loadUnaligned(as: SIMD16<UInt8>.self)
    }

    func write(to output: inout ByteBuffer) { withBytes { output.append($0) } }
    func withBytes<Result>(_ body: (Bytes) throws -> Result) rethrows -> Result { try withUnsafeBytes(of: bytes, body) }
}
