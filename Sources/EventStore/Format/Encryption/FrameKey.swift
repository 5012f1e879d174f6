/// Encrypts and decrypts the frames of one generation of one segment. docs/format.md has the layout.
///
/// Each frame has a random nonce, since positions and offsets come again after a torn write or a restore. It also repeats
/// the segment's salt, so that a repair can read it without the segment's header.
final class FrameKey: Sendable {
    /// A read of one stream wants a slice or two of a payload, which take about this much.
    static var pageBytes: Int { 4096 }

    let salt: Salt
    private let cipher: any Cipher
    private let suite: any CipherSuite

    init(_ keys: DataKeys, salt: Salt) {
        self.salt = salt
        suite = keys.suite
        cipher = salt.withBytes {
            keys.suite.cipher(for: keys.suite.derive(from: keys.data, salt: $0, purpose: "segment"))
        }
    }

    /// What encryption adds to a frame that has no payload, and whose outline adds nothing.
    static var leastOverhead: Int { Salt.size + Nonce.size + 1 + Nonce.tagSize }

    func pages(of nonce: Nonce) -> Pages { Pages(cipher: cipher, nonce: nonce, size: Self.pageBytes) }

    /// Appends a frame as it will stand at `offset` of its file, and gives it the header that it has there.
    func write(_ frame: inout Frame, at offset: Int, to output: inout ByteBuffer) {
        let nonce = Nonce(randomFrom: suite)
        let hidden = frame.header.kind.isPublic ? .none : frame.envelope
        let start = output.count
        output.append(zeros: FrameHeader.size)
        salt.write(to: &output)
        nonce.write(to: &output)
        frame.writeOutline(to: &output)
        let clear = start + FrameHeader.size..<output.count

        var header = frame.header
        header.protection = .encrypted
        header.addedBytes = 0
        header.envelope.storedCount = clear.count + hidden.count + Nonce.tagSize
        header.payload.storedCount = Pages.storedCount(of: frame.payload.count, size: Self.pageBytes)
        let context = Self.context(of: header, at: offset, clear: output[clear])
        withExtendedLifetime(frame.owners) {
            cipher.append(hidden, nonce: nonce, context: context.bytes, to: &output)
            pages(of: nonce).append(frame.payload, to: &output)
        }

        let payloadStart = clear.lowerBound + header.envelope.storedCount
        header.envelope.checksum = XXHash.checksum(output[clear.lowerBound..<payloadStart])
        header.payload.checksum = XXHash.checksum(output[payloadStart..<output.count])
        var encoded = ByteBuffer(capacity: FrameHeader.size)
        header.write(at: offset, to: &encoded)
        output.overwrite(at: start, with: encoded.bytes)
        frame.header = header
    }

    /// Nil unless this key wrote the frame for this very place. A payload that is absent or changed is left empty, so that only
    /// those who need it fail.
    func decrypt(_ stored: Frame, at offset: Int) -> Frame? {
        guard let parts = EncryptedEnvelope(stored), parts.salt == salt,
            let payloadCount = Pages.count(storedIn: stored.header.payload.storedCount, size: Self.pageBytes)
        else { return nil }
        let isPublic = stored.header.kind.isPublic
        let hiddenCount = parts.hidden.count - Nonce.tagSize
        let hasPayload = stored.payload.count == stored.header.payload.storedCount
        let text = SharedBytes(capacity: hiddenCount + (hasPayload ? payloadCount : 0))
        let context = Self.context(of: stored.header, at: offset, clear: parts.clear)

        var isAuthentic = false
        text.buffer.append(atMost: hiddenCount) { room in
            isAuthentic = cipher.decrypt(parts.hidden, nonce: parts.nonce, context: context.bytes, into: room)
            return hiddenCount
        }
        guard isAuthentic else { return nil }
        if hasPayload {
            text.buffer.append(atMost: payloadCount) { room in
                pages(of: parts.nonce).decrypt(stored.payload, into: room) ? payloadCount : 0
            }
        }

        let envelope = isPublic ? parts.outline : text.buffer[0..<hiddenCount]
        let header = stored.header.opened(.decrypted, envelopeCount: envelope.count, payloadCount: payloadCount)
        guard header.envelope.hasSoundSizes, header.payload.hasSoundSizes else { return nil }
        return Frame(
            header: header, envelope: envelope, payload: text.buffer[hiddenCount..<text.buffer.count],
            owners: (isPublic ? stored.owners.0 : text, text), nonce: parts.nonce)
    }

    /// All that the envelope's tag vouches for beside its text: the header, the place, and what stands in the clear. The
    /// checksums are left out, since they cover the tag. The payload's pages belong to it through the nonce.
    private static func context(of stored: FrameHeader, at offset: Int, clear: Bytes) -> ByteBuffer {
        var header = stored
        header.envelope.checksum = 0
        header.payload.checksum = 0
        var context = ByteBuffer(capacity: FrameHeader.size + 8 + clear.count)
        header.writeFields(to: &context)
        context.append(u64: offset)
        context.append(clear)
        return context
    }
}

/// The parts of an encrypted frame's stored envelope. They are valid while the frame is.
struct EncryptedEnvelope {
    let salt: Salt
    let nonce: Nonce
    let outline: Bytes
    /// Those three, as they are stored.
    let clear: Bytes
    /// The encrypted envelope and its tag.
    let hidden: Bytes

    init?(_ frame: Frame) {
        guard frame.header.protection == .encrypted, frame.envelope.count == frame.header.envelope.storedCount else {
            return nil
        }
        var reader = ByteReader(frame.envelope)
        do {
            salt = try Salt(&reader)
            nonce = try Nonce(&reader)
            outline = try reader.bytes(reader.count(atMost: frame.envelope.count))
        } catch {
            return nil
        }
        hidden = reader.rest
        clear = frame.envelope.part(from: 0, count: frame.envelope.count - hidden.count)
        guard hidden.count >= Nonce.tagSize else { return nil }
    }
}
