extension Segment {
    /// The header for a file that is to replace this one.
    var nextGeneration: SegmentHeader {
        var next = header
        next.generation += 1
        return next
    }

    /// Visits every frame before the seal or the limit, and throws at the first byte that is not as it was written.
    /// Returns the seal, which must end the file unless there is a limit.
    @discardableResult
    func forEachFrame(upTo limit: Int? = nil, through last: Int, _ body: (Frame) throws -> Void) throws -> Seal? {
        var window = window(limit: try limit ?? file.status().size)
        var end = start
        while end.offset != limit {
            try Cancellation.check()
            guard let frame = try window.frame(at: end.offset), frame.header.first == end.position + 1 else {
                throw EventStoreError(
                    Damage(file: name, from: end.position + 1, through: last, "has bad or missing bytes"))
            }
            guard frame.isIntact else { throw damage(in: frame.header) }
            if let seal = Seal(frame), end.offset + sealSize == window.limit, end.position == last { return seal }
            guard frame.header.kind != .seal else {
                throw EventStoreError(
                    Damage(file: name, from: end.position + 1, through: last, "does not end as sealed"))
            }
            do {
                try body(frame)
            } catch is Malformed {
                throw damage(in: frame.header)
            }
            end.pass(frame.header)
        }
        return nil
    }
}
