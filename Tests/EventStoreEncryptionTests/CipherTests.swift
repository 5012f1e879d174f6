import EventStoreEncryption
import Foundation
import Testing

/// The vectors show that libcrypto is called as each standard says.
struct CipherTests {
    let suite = try! OpenSSLSuite()

    /// Test case 16 of McGrew and Viega's "The Galois/Counter Mode of Operation".
    @Test func gcmGivesThePublishedTextAndTag() throws {
        let cipher = suite.cipher(for: secret(String(repeating: "feffe9928665731c6d6a8f9467308308", count: 2)))
        let nonce = try bytes("cafebabefacedbaddecaf888").withUnsafeBytes { bytes in
            var reader = ByteReader(bytes)
            return try Nonce(&reader)
        }
        let context = bytes("feedfacedeadbeeffeedfacedeadbeefabaddad2")
        let text = bytes(
            "d9313225f88406e5a55909c5aff5269a86a7a9531534f7da2e4c303d8a318a721c3c0c95956809532fcf0e2449a6b525b16aedf5aa0de657ba637b39"
        )
        let expected = bytes(
            "522dc1f099567d07f47f37a32a84427d643a8cdcbfe5c0c97598a2bd2555d1aa8cb08e48590dbb3da7b08b1056828838c5f61e6393ba7a0abcc9f662"
                + "76fc6ece0f4e1768cddf8853bb2d551b")
        func decrypt(_ stored: [UInt8]) -> [UInt8]? {
            var output = text.map { _ in UInt8.zero }
            let isAuthentic = output.withUnsafeMutableBytes { room in
                stored.withUnsafeBytes { stored in
                    context.withUnsafeBytes { cipher.decrypt(stored, nonce: nonce, context: $0, into: room) }
                }
            }
            return isAuthentic ? output : nil
        }

        // One context serves both directions, and goes on after a failure.
        for index in expected.indices {
            var stored = expected.map { _ in UInt8.zero }
            stored.withUnsafeMutableBytes { room in
                text.withUnsafeBytes { text in
                    context.withUnsafeBytes { cipher.encrypt(text, nonce: nonce, context: $0, into: room) }
                }
            }
            #expect(stored == expected && decrypt(stored) == text)
            stored[index] ^= 1
            #expect(decrypt(stored) == nil)
        }
    }

    /// Test case 3 of RFC 5869, to its first 32 bytes.
    @Test func hkdfGivesThePublishedKey() {
        let key = suite.derive(
            from: secret(String(repeating: "0b", count: 22)), salt: Bytes(start: nil, count: 0), purpose: "")
        #expect(key.withBytes(Array.init) == bytes("8da4e775a563c18f715f802a063c5a31b8a11f5c5ee1879ec3454e5f3c738d2d"))
    }

    /// The third vector of RFC 7914, to its first 32 bytes.
    @Test func scryptGivesThePublishedKey() throws {
        let passphrase = Array("pleaseletmein".utf8).withUnsafeBytes(Secret.init(copying:))
        let key = try Array("SodiumChloride".utf8).withUnsafeBytes { try suite.stretch(passphrase, salt: $0, cost: 14) }
        #expect(key.withBytes(Array.init) == bytes("7023bdcb3afd7348461c06cd81fd38ebfda8fbba904f8e3ea9b543f6545da1f2"))
    }

    @Test(arguments: [0, 1, 16_383, 16_384, 16_385, 32_768]) func aFileThatIsCutOrChangedDoesNotDecrypt(size: Int)
        throws
    {
        let key = try #require(EncryptionKey.forScratchFile())
        let text = (0..<size).map { UInt8(truncatingIfNeeded: $0) }
        var output = ByteBuffer()
        text.withUnsafeBytes { key.encrypt($0, to: &output) }
        let stored = Array(output.bytes)
        #expect(stored.withUnsafeBytes(key.decrypt) == text)
        for end in [stored.count - 1, stored.count - 16, 36 + 16_400 + 4] where end < stored.count {
            #expect(stored[..<end].withUnsafeBytes(key.decrypt) == nil)
        }
        for offset in [20, 36, stored.count - 5] {
            var changed = stored
            changed[offset] ^= 1
            #expect(changed.withUnsafeBytes(key.decrypt) == nil)
        }
    }

    @Test func nothingThatShowsAKeyShowsItsSecret() throws {
        var options = EventLog.Options()
        options.key = try EncryptionKey(passphrase: "zebra")
        var shown = "\(options) \(String(reflecting: options))"
        dump(options.key, to: &shown)
        #expect(shown.contains("passphrase") && !shown.contains("zebra") && !shown.contains("122"))
    }

    @Test func bothSpellingsOfAnAccentAreOnePassphrase() throws {
        #expect(try EncryptionKey(passphrase: "caf\u{E9}").isSame(as: EncryptionKey(passphrase: "cafe\u{301}")))
    }

    private func bytes(_ digits: String) -> [UInt8] {
        stride(from: 0, to: digits.count, by: 2).map { UInt8(digits.dropFirst($0).prefix(2), radix: 16)! }
    }

    private func secret(_ digits: String) -> Secret { bytes(digits).withUnsafeBytes(Secret.init(copying:)) }
}
