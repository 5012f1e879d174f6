/// All that stands before a segment's first frame.
struct SegmentStart {
    let header: SegmentHeader
    let headerChecksum: UInt32
    /// These two are empty unless it is encrypted. A slot is nil if it is damaged.
    let headerBytes: [UInt8]
    let slots: [KeySlot?]

    /// Nil if the header is damaged, or both slots are.
    init?(_ file: any File, named name: String) throws {
        let found = try file.withBytes(SegmentHeader.encryptedSize, at: 0) { bytes -> SegmentStart? in
            let own = Bytes(rebasing: bytes.prefix(SegmentHeader.size))
            guard let (header, checksum) = try SegmentHeader.parse(own, from: name) else { return nil }
            guard header.isEncrypted else {
                return SegmentStart(header: header, headerChecksum: checksum, headerBytes: [], slots: [])
            }
            let slots = Self.slots(in: bytes)
            guard slots.contains(where: { $0 != nil }) else { return nil }
            return SegmentStart(header: header, headerChecksum: checksum, headerBytes: Array(own), slots: slots)
        }
        guard let found else { return nil }
        self = found
    }

    private init(header: SegmentHeader, headerChecksum: UInt32, headerBytes: [UInt8], slots: [KeySlot?]) {
        self.header = header
        self.headerChecksum = headerChecksum
        self.headerBytes = headerBytes
        self.slots = slots
    }

    static func offset(ofSlot index: Int) -> Int { SegmentHeader.size + index * KeySlot.size }

    /// The intact slots of a file, whatever its header is like.
    static func slots(of file: any File) throws -> [KeySlot] {
        try file.withBytes(SegmentHeader.encryptedSize, at: 0) { slots(in: $0).compactMap { $0 } }
    }

    private static func slots(in bytes: Bytes) -> [KeySlot?] {
        (0..<2).map { KeySlot(Bytes(rebasing: bytes.dropFirst(offset(ofSlot: $0)).prefix(KeySlot.size))) }
    }
}

extension Folder {
    func isBeing(_ conversion: Alteration.Conversion) -> EventStoreError {
        EventStoreError(
            .invalidInput, "\(path) is being \(conversion)ed. If that was interrupted, it must be done again.",
            remedy: .convertAgain)
    }

    var needsKeyToFinish: EventStoreError {
        EventStoreError(
            .missingKey, "A writer of \(path) was interrupted, and finishing its work takes the key.", remedy: .giveKey)
    }

    /// Throws if the store's cursors have been converted under the handle, though its last segment is encrypted. A decryption
    /// rewrites that segment last, and an encryption after it makes a new lasting key.
    ///
    /// - Parameter mark: The file name for the empty text, from before the handle last looked at the store's keys.
    func requireSameLastingKey(asGave mark: String) throws {
        // A record of an earlier boot may show a conversion that has finished. None has begun since, or the record would be new.
        if let (active, record) = try DurableEndFile(in: self).read(), record.bootID == files.bootID {
            try active.segment.requireKey(in: self)
            if let conversion = try active.unfinishedConversion() { throw isBeing(conversion) }
        }
        guard fileName(for: "") != mark else { return }
        throw EventStoreError(.wrongKey, "\(path) has been decrypted and encrypted anew. Open it again.")
    }

    /// Throws unless the handle's key, or its lack of one, fits this store. The newest segment that can tell decides.
    ///
    /// - Parameter learnsAll: Also unwraps the keys of all other segments, for those whose headers are damaged.
    func requireFittingKey(learnsAll: Bool = false) throws {
        var isSettled = false
        for first in try list().compactMap(Segment.first(named:)).reversed() where !isSettled || learnsAll {
            let name = Segment.name(first: first)
            guard let file = try unlessMissing({ try open(name, for: .reading) }) else { continue }
            let slots = try SegmentStart.slots(of: file)
            guard try !slots.isEmpty || SegmentStart(file, named: name) != nil else { continue }
            if !isSettled, !keyring.isLenient || keyring.hasKey && !slots.isEmpty {
                try keyring.requireFit(for: slots.isEmpty ? nil : slots, of: path)
            }
            isSettled = true
            guard keyring.hasKey else { return }
            _ = try keyring.unwrap(slots)
        }
        if !isSettled, !keyring.isLenient, let record = try DurableEnd.read(in: self) {
            try keyring.requireFit(for: record.isEncrypted ? [] : nil, of: path)
        }
    }
}

extension Segment {
    /// For the active segment, which speaks for the store: throws unless its frames can be read.
    func requireKey(in folder: Folder) throws {
        guard access.isRefused else { return }
        try folder.keyring.requireFit(for: header.isEncrypted ? slots.compactMap { $0 } : nil, of: folder.path)
        throw EventStoreError(Damage(file: name, from: first, through: 0, "has a header that its key did not write"))
    }
}

extension Damage {
    init(unequalSlotsIn first: Int) {
        self.init(
            file: Segment.name(first: first), from: first, through: 0, "has lost one of the two copies of its keys")
    }
}
