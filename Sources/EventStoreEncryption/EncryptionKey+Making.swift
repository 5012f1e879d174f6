import EventStore
import EventStoreOpenSSL

extension EncryptionKey {
    /// Stretching takes 128 MiB, and a few tenths of a second.
    private static var passphraseCost: Int { 17 }
    /// A key, with room for whatever an editor puts around it.
    private static var largestFile: Int { 1024 }

    /// A key that the app keeps, as in a keychain.
    ///
    /// - Parameter bytes: 32 bytes from a secure generator. Text that somebody made up belongs in ``init(passphrase:)``.
    public init(bytes: some Collection<UInt8>) throws {
        guard bytes.count == Secret.keySize else {
            throw EventStoreError(.invalidInput, "A key has \(Secret.keySize) bytes, and this one has \(bytes.count).")
        }
        self.init(Secret { $0.copyBytes(from: bytes) }, cost: nil, suite: try OpenSSLSuite())
    }

    /// A passphrase. Each opening of a log stretches it with scrypt, which takes 128 MiB and a few tenths of a second.
    ///
    /// Spellings that Swift's `==` takes for the same, such as the two of `é`, are one passphrase.
    public init(passphrase: String) throws {
        guard !passphrase.isEmpty else { throw EventStoreError(.invalidInput, "A passphrase cannot be empty.") }
        // The standard library has no other way to a string's NFC, and Foundation would slow every start.
        self.init(
            passphrase._nfcCodeUnits.withUnsafeBytes(Secret.init(copying:)), cost: Self.passphraseCost,
            suite: try OpenSSLSuite())
    }

    /// Reads a key file: 64 hexadecimal digits, as ``generate(at:)`` and `todolog keygen` write them. It may be a pipe.
    public init(contentsOfFile path: String) throws {
        var count = 0
        let text = Secret(count: Self.largestFile) { count = es_crypto_read_file(path, $0.start, $0.count) }
        guard count >= 0 else { throw Self.failure(to: "read", path, code: Int32(-count)) }
        let secret = try Secret { key in
            guard text.withBytes({ Self.decode($0.prefix(count), into: key) }) else {
                throw EventStoreError(
                    .invalidInput, "\(path) is no key file, which holds 64 hexadecimal digits and nothing else.")
            }
        }
        self.init(secret, cost: nil, suite: try OpenSSLSuite())
    }

    /// Makes a random key, and writes it to a new file that only its owner can read. It never overwrites.
    @discardableResult public static func generate(at path: String) throws -> EncryptionKey {
        let suite = try OpenSSLSuite()
        let secret = Secret(fill: suite.randomize)
        let text = Secret(count: 2 * Secret.keySize + 1) { text in
            let digits = Array("0123456789abcdef".utf8)
            secret.withBytes { key in
                for index in 0..<2 * key.count {
                    text[index] = digits[Int(key[index / 2] >> (index.isMultiple(of: 2) ? 4 : 0) & 15)]
                }
            }
            text[text.count - 1] = UInt8(ascii: "\n")
        }
        let code = text.withBytes { es_crypto_write_new_file(path, Folder.parent(of: path), $0.start, $0.count) }
        guard code == 0 else { throw failure(to: "create", path, code: -code) }
        return EncryptionKey(secret, cost: nil, suite: suite)
    }

    /// It passes over a byte-order mark, and blanks and line ends around the digits.
    private static func decode(_ text: Slice<Bytes>, into key: UnsafeMutableRawBufferPointer) -> Bool {
        func isBlank(_ byte: UInt8) -> Bool { " \t\r\n".utf8.contains(byte) }
        let start = text.dropFirst(text.starts(with: "\u{FEFF}".utf8) ? 3 : 0).drop(while: isBlank)
        let digits = start.prefix(2 * key.count)
        guard digits.count == 2 * key.count, start.dropFirst(digits.count).allSatisfy(isBlank) else { return false }
        for (index, digit) in digits.enumerated() {
            guard digit < 0x80, let value = Character(Unicode.Scalar(digit)).hexDigitValue else { return false }
            key[index / 2] = index.isMultiple(of: 2) ? UInt8(value << 4) : key[index / 2] | UInt8(value)
        }
        return true
    }

    /// Somebody may have passed the key itself where its file's name belongs, so a name that could be one is not repeated.
    private static func failure(to action: String, _ path: String, code: Int32) -> EventStoreError {
        let name =
            path.count(where: \.isHexDigit) >= 2 * Secret.keySize && !path.contains("/")
            ? "the key file" : "the key file \(path)"
        let cause = EventStoreError.system(code, action, name)
        return EventStoreError(cause.isDiskFull ? .io : .invalidInput, cause.message)
    }
}
