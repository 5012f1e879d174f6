extension ActiveSegment {
    /// The families of events that the log remembers.
    func names() throws -> NameCatalog {
        guard segment.header.features.contains(.eventNames) else { return NameCatalog() }
        return try segment.knownNames.withLock { known in
            if let known, known.offset >= end.offset { return known.names }
            let names = try segment.lastCatalog(upTo: end.offset)
            // No catalog follows an event, so then this one holds for every later end.
            known = (hasEvents ? .max : end.offset, names)
            return names
        }
    }
}

extension Segment {
    /// The size that a roll gives it: its header, and the catalog that it inherits.
    func sizeAtRoll() throws -> Int {
        var window = window(limit: header.end + FrameHeader.size)
        guard let first = try window.header(at: header.end), first.kind == .eventNames else {
            return header.end
        }
        return header.end + first.frameSize
    }

    fileprivate func lastCatalog(upTo limit: Int) throws -> NameCatalog {
        var names = NameCatalog()
        var window = window(limit: limit)
        var offset = header.end
        window.expect(1024)
        while offset < limit {
            guard let header = try window.header(at: offset) else {
                throw EventStoreError(Damage(file: name, from: first, through: 0, "has a bad frame header"))
            }
            if header.kind == .events { break }
            if header.kind == .eventNames {
                guard let found = NameCatalog(try window.frame(header, at: offset, withPayload: true)) else {
                    throw damage(in: header)
                }
                names = found
            }
            offset += header.frameSize
        }
        return names
    }
}
